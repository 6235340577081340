// The result of a blind comparison: how often one side won, with a confidence interval.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/inspect/preference_file.h"

namespace reins::app {

struct WinRate {
    int64_t wins = 0;
    int64_t losses = 0;
    int64_t ties = 0;

    int64_t total() const { return wins + losses + ties; }
    // A tie counts as half a win. The total must not be 0.
    double rate() const;
};

struct Interval {
    double low = 0;
    double high = 1;
};

// Wilson's 95% score interval. Ties vary less than wins and losses do, so with ties it errs on the wide side.
Interval wilson_interval(const WinRate& result);

// These count the judgements that compare the two sides, and ignore the rest of the file.
WinRate run_against_run(const std::vector<Judgement>& judgements, const std::string& run,
                        const std::string& other);
WinRate later_against_earlier(const std::vector<Judgement>& judgements, const std::string& run);
// Within one step, the response with the higher reward against the other. Equal rewards have no sides.
WinRate higher_against_lower_reward(const std::vector<Judgement>& judgements, const std::string& run);

}  // namespace reins::app
