// The main of every test binary that has no main.cpp of its own.
#include <QCoreApplication>

#include "tests/suite.h"

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    return reins::test::run_suites();
}
