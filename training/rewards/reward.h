// What a reward is, what it sees of a sample, and how it fails.
#pragma once

#include <chrono>
#include <cmath>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "contract/config.h"
#include "text/tokenizer.h"

namespace reins {

// A sample as it is recorded. A reward model tokenizes the text anew.
struct RewardInput {
    std::string prompt;  // as the policy saw it, with any chat template
    std::string response;
    Json columns = Json::object();      // with those that contract/records.h names
    std::vector<int32_t> response_ids;  // the policy's, for Python functions that ask for them
    int64_t group = 0;                  // a group's samples stand together, and are all given to one rank
    int step = 0;
    // Other trainers decode the sampled tokens in other ways. Both are empty for a text that was given.
    std::string response_alone;  // by itself, as TRL and verl do: SentencePiece then drops the first space
    std::string raw_response;    // with its special tokens, as OpenRLHF does
};

// Fills those two from `response_ids`.
void decode_response(RewardInput& input, const Tokenizer& policy_tokenizer);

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

// The messages of a chat prompt, or null for plain text.
const Json* prompt_chat(const RewardInput& input);
// Whether the row gave the prompt as plain text, whatever chat Reins has made of it.
bool has_plain_prompt(const RewardInput& input);
// The prompt with no chat template in it: a chat's contents, each ending its line.
std::string plain_prompt(const RewardInput& input);
// What a template can name: the columns, the plain prompt, the response, and both passes' texts.
Json template_values(const RewardInput& input);
// The text that the reward's `input` selects.
std::string reward_text(const RewardConfig& reward, const RewardInput& input);

// The value of the reward's `answer_column`, or of a usual one if that is null. Null if there is none.
const Json* find_answer(const RewardConfig& reward, const Json& columns);

// The index of the class that a classifier rewards. Throws InputError where that is unknown or ambiguous.
size_t chosen_label(const RewardConfig& reward, const std::vector<std::string>& labels);

}  // namespace reins
