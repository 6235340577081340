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
    double value = 0;                 // not finite if there is none
    bool truncated = false;           // the text was longer than the reward can read
    bool applies = true;              // false if the reward does not apply to the sample
    std::string failure;              // why there is no value, as in "it took over 60 s"
    Json fields = Json::object();     // become sample columns; the numbers and booleans also become metrics
    Json metrics = Json::object();    // numbers that become only metrics
    bool server_unreachable = false;  // the reward could not connect to its server

    static Score failed(std::string why) { return {.value = NAN, .failure = std::move(why)}; }
    static Score not_applicable() { return {.value = NAN, .applies = false}; }
};

// The reward cannot work, whatever the sample. The text has the cause, any traceback, and the fix.
struct RewardBroken : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Callable from any thread. From then on, a reward that waits for a worker or a server throws RewardBroken.
void interrupt_rewards();
// A waiting reward calls this at least every kInterruptEvery.
void throw_if_interrupted();
inline constexpr std::chrono::milliseconds kInterruptEvery(200);

class Reward {
public:
    virtual ~Reward() = default;
    // One score for each input. Throws RewardBroken or InputError.
    virtual std::vector<Score> score(std::span<const RewardInput> inputs) = 0;
};

// For matching a user's pattern against one text.
inline constexpr std::chrono::milliseconds kPatternTimeLimit(1000);

// What a reward may need to know about the run.
struct RewardContext {
    int rank = 0;
    int ranks = 1;
    int steps = 0;
    double stall_seconds = 0;   // 0 outside a run
    double import_seconds = 0;  // time limit for importing a Python file; 0 for no limit
};

// The value of the reward's `answer_column` or, if that is unset, of a commonly used column. Null if there is
// none.
const Json* find_answer(const RewardConfig& reward, const Json& columns);

// The index of the class that a classifier rewards. Throws InputError if it is unknown or ambiguous.
size_t chosen_label(const RewardConfig& reward, const std::vector<std::string>& labels);

}  // namespace reins
