// Runs several Qt Test classes from one binary.
#pragma once

#include <QTest>
#include <csignal>
#include <memory>

namespace reins::test {

// With test functions named on the command line, only the classes that have the first one run.
inline int run_suites(std::initializer_list<std::unique_ptr<QObject>> suites, int argc, char** argv) {
    const bool named = argc > 1 && argv[1][0] != '-';
    int ran = 0;
    int failed = 0;
    for (const std::unique_ptr<QObject>& suite : suites) {
        if (named && suite->metaObject()->indexOfMethod(QByteArray(argv[1]) + "()") < 0) continue;
        ++ran;
        // Qt Test leaves its handlers behind, and the next class's would hand a crash to them without end.
        for (const int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM, SIGINT})
            std::signal(crash, SIG_DFL);
        std::signal(SIGPIPE, SIG_IGN);  // as QProcess has it
        failed += QTest::qExec(suite.get(), argc, argv);
    }
    return ran > 0 && failed == 0 ? 0 : 1;
}

}  // namespace reins::test
