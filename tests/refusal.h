// Checks that input is refused, and with which message.
#pragma once

#include <QTest>
#include <string>

#include "base/problem.h"

template <class Action>
std::string refusal_of(const Action& action) {
    try {
        action();
    } catch (const reins::InputError& error) {
        return error.what();
    }
    return "(it was accepted)";
}

#define VERIFY_REFUSED(expression, fragment)                                              \
    do {                                                                                  \
        const std::string checked_text = refusal_of([&] { (void)(expression); });         \
        QVERIFY2(checked_text.find(fragment) != std::string::npos, checked_text.c_str()); \
    } while (false)
