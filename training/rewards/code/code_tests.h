// Reads a row's tests, in the forms that code datasets use.
#pragma once

#include "rewards/reward.h"

namespace reins {

// Has either `scripts` or `cases`.
struct CodeTests {
    std::vector<std::string> scripts;  // Python that raises an exception if the solution is wrong
    std::string setup;                 // runs before the scripts
    Json cases = Json::array();        // each has "input" and "output"
    // The solution's entry point. If empty, a case's input and output are stdin and stdout.
    std::string function;
    std::string stub;  // the prompt, if it has the start of `function`
};

// Throws InputError if the row has no tests, or they have an unknown form.
CodeTests read_code_tests(const RewardConfig& reward, const RewardInput& input);

}  // namespace reins
