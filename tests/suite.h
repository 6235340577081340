// Registers a Qt Test class with its layer's test binary.
#pragma once

#include <QTest>
#include <memory>

namespace reins::test {

struct Suite {
    const QMetaObject* type;
    const char* file;
    std::unique_ptr<QObject> (*make)();
};

bool register_suite(const Suite& suite);

// Runs all suites, or those that the command line names by class, file or test function. Qt Test's options
// follow the names, as in `test_base RandomTest json_lines_test.cpp -v2`. Returns the exit status.
int run_suites();

}  // namespace reins::test

#define REINS_TEST_SUITE(Class)                                                                             \
    [[maybe_unused]] static const bool kRegistered##Class =                                                 \
        reins::test::register_suite({&Class::staticMetaObject, __FILE__, []() -> std::unique_ptr<QObject> { \
                                         return std::make_unique<Class>();                                  \
                                     }});
