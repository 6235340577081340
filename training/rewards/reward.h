// The interface of a reward, and how a reward fails.
#pragma once

#include <chrono>
#include <cmath>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "assets/examples/reward_input.h"

namespace reins {

struct Score {
    double value = 0;               // not finite if there is none
    bool cut = false;               // the text was longer than the reward can read
    bool applies = true;            // false where the reward says that the sample is not its business
    std::string failure;            // why there is no value, as in "it took over 60 s"
    Json fields = Json::object();   // become sample columns, and the numbers and flags among them metrics
    Json metrics = Json::object();  // numbers that become metrics alone
    bool is_unreached = false;      // it failed for want of a connection to its server

    static Score failed(std::string why) { return {.value = NAN, .failure = std::move(why)}; }
    static Score passed_over() { return {.value = NAN, .applies = false}; }
};

// The reward cannot work, whatever the sample. The text has the cause, any traceback, and the fix.
struct RewardBroken : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// From any thread: a reward that waits for a worker or a server throws RewardBroken, now and from now on.
void interrupt_rewards();
// For such a reward, which calls it at least this often.
void throw_if_interrupted();
inline constexpr std::chrono::milliseconds kInterruptEvery(200);

class Reward {
public:
    virtual ~Reward() = default;
    // One score for each input. Throws RewardBroken or InputError.
    virtual std::vector<Score> score(std::span<const RewardInput> inputs) = 0;
};

// For a pattern of the user's on one text.
inline constexpr std::chrono::milliseconds kPatternTimeLimit(1000);

// What a reward may need to know of the run.
struct RewardPlace {
    int rank = 0;
    int ranks = 1;
    int steps = 0;
    double stall_seconds = 0;   // 0 outside a run
    double import_seconds = 0;  // that a Python file may take; 0 for no limit
};

// The value of the reward's `answer_column`, or of a usual one if that is null. Null if there is none.
const Json* find_answer(const RewardConfig& reward, const Json& columns);

// The index of the class that a classifier rewards. Throws InputError where that is unknown or ambiguous.
size_t chosen_label(const RewardConfig& reward, const std::vector<std::string>& labels);

}  // namespace reins
