#include <csignal>

#include "tests/app/suites.h"

std::unique_ptr<QObject> math_suite();
std::unique_ptr<QObject> python_suite();
std::unique_ptr<QObject> server_suite();

int main(int argc, char** argv) {
    std::signal(SIGPIPE, SIG_IGN);  // the servers write to clients that have given up
    return reins::test::run_suites({math_suite(), python_suite(), server_suite()}, argc, argv);
}
