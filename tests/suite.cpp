#include "tests/suite.h"

#include <QCoreApplication>
#include <QFileInfo>
#include <QProcessEnvironment>
#include <algorithm>
#include <csignal>
#include <vector>

namespace reins::test {
namespace {

std::vector<Suite>& registered_suites() {
    static std::vector<Suite> suites;
    return suites;
}

bool names_suite(const QString& name, const Suite& suite) {
    return name == suite.type->className() || QFileInfo(name).fileName() == QFileInfo(suite.file).fileName();
}

// `name` is "function" or "function:data tag".
bool names_function(const QString& name, const Suite& suite) {
    return suite.type->indexOfMethod(qPrintable(name.section(':', 0, 0) + "()")) >= 0;
}

void restore_environment(const QProcessEnvironment& original) {
    for (const QString& name : QProcessEnvironment::systemEnvironment().keys()) {
        if (!original.contains(name)) qunsetenv(qPrintable(name));
    }
    for (const QString& name : original.keys()) qputenv(qPrintable(name), original.value(name).toLocal8Bit());
}

// Qt Test leaves its handlers behind. The next suite's handlers would forward a crash to them forever.
void reset_signal_handlers() {
    for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM, SIGINT})
        std::signal(fatal, SIG_DFL);
    std::signal(SIGPIPE, SIG_IGN);  // as QProcess sets it; test servers also write to clients that timed out
}

bool passes(const Suite& suite, const QStringList& arguments) {
    reset_signal_handlers();
    const QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    const int failures = QTest::qExec(suite.make().get(), arguments);
    reset_signal_handlers();
    restore_environment(environment);
    return failures == 0;
}

}  // namespace

bool register_suite(const Suite& suite) {
    registered_suites().push_back(suite);
    return true;
}

int run_suites() {
    QStringList options = QCoreApplication::arguments();
    const QString program = options.takeFirst();
    QStringList names;
    while (!options.isEmpty() && !options.front().startsWith('-')) names << options.takeFirst();

    for (const QString& name : names) {
        if (std::ranges::none_of(registered_suites(), [&](const Suite& suite) {
                return names_suite(name, suite) || names_function(name, suite);
            })) {
            qCritical("%s has no test class, file or function named %s.", qPrintable(program),
                      qPrintable(name));
            return 1;
        }
    }
    int ran = 0;
    int failed = 0;
    for (const Suite& suite : registered_suites()) {
        QStringList functions = names;
        functions.removeIf([&](const QString& name) { return !names_function(name, suite); });
        const bool is_named =
            std::ranges::any_of(names, [&](const QString& name) { return names_suite(name, suite); });
        if (!names.isEmpty() && !is_named && functions.isEmpty()) continue;
        ++ran;
        if (!passes(suite, QStringList{program} + options + functions)) ++failed;
    }
    return ran > 0 && failed == 0 ? 0 : 1;
}

}  // namespace reins::test
