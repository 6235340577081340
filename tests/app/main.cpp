#include <QCoreApplication>

#include "tests/app/suites.h"

std::unique_ptr<QObject> attach_suite();
std::unique_ptr<QObject> curves_suite();
std::unique_ptr<QObject> draft_suite();
std::unique_ptr<QObject> end_notices_suite();
std::unique_ptr<QObject> models_suite();
std::unique_ptr<QObject> sample_table_suite();
std::unique_ptr<QObject> splits_suite();

int main(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    return reins::test::run_suites({models_suite(), splits_suite(), curves_suite(), sample_table_suite(),
                                    draft_suite(), end_notices_suite(), attach_suite()},
                                   argc, argv);
}
