// A sample as a reward sees it. Training a reward model reads its rows in the same form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"

namespace reins {

// What the environment itself gave an episode. The members are those of a Score.
struct EnvironmentScore {
    double value = 0;
    std::string failure;
    Json fields = Json::object();
    Json metrics = Json::object();
};

// A sample as it is recorded. A reward model tokenizes the text again.
struct RewardInput {
    std::string prompt;  // as the policy saw it, with any chat template
    std::string response;
    Json columns = Json::object();      // with those that schema/records/records.h names
    std::vector<int32_t> response_ids;  // the policy's tokens, for Python functions that request them
    int64_t group = 0;                  // a group's samples are adjacent, and all go to one rank
    int step = 0;
    // Other trainers decode the sampled tokens differently. Both are empty if the response was not sampled.
    std::string response_alone;  // decoded without the prompt, as in TRL and verl: SentencePiece then drops
                                 // the first space
    std::string raw_response;    // decoded with special tokens, as in OpenRLHF
    Json turns;                  // an episode's messages after the prompt, or null
    std::string environment;     // the address of the episode's live instance, or empty
    std::optional<EnvironmentScore> environment_score;
    bool has_failed = false;  // its episode ended by a timeout or a crash, so no reward gets it
};

// Fills `response_alone` and `raw_response` from `response_ids`.
void decode_response(RewardInput& input, const Tokenizer& policy_tokenizer);

// The messages of a chat prompt, or null for plain text.
const Json* prompt_chat(const RewardInput& input);
// Whether the row's prompt was plain text, even if Reins has since wrapped it in a chat.
bool has_plain_prompt(const RewardInput& input);
// The prompt without a chat template. For a chat, each message's content followed by a newline.
std::string plain_prompt(const RewardInput& input);
// The response, or in an episode the policy's last turn without its calls. So a tool's result earns nothing.
std::string final_answer_text(const RewardInput& input);
// The values that a template can use: the columns, the plain prompt, the final answer as the response, and
// the texts of both passes.
Json template_values(const RewardInput& input);
// The text that the reward's `input` selects. In an episode, the response is the final answer, or for a
// measure such as the length, all that the policy wrote.
std::string reward_text(const RewardConfig& reward, const RewardInput& input);

}  // namespace reins
