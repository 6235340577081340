// Checks that input is refused, and in which words.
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

#define VERIFY_REFUSED(expression, words)                                 \
    do {                                                                  \
        const std::string said = refusal_of([&] { (void)(expression); }); \
        QVERIFY2(said.find(words) != std::string::npos, said.c_str());    \
    } while (false)
