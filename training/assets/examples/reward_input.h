// A sample as a reward sees it. Training a reward model reads its rows in the same form.
#pragma once

#include <string>
#include <vector>

#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"

namespace reins {

// A sample as it is recorded. A reward model tokenizes the text anew.
struct RewardInput {
    std::string prompt;  // as the policy saw it, with any chat template
    std::string response;
    Json columns = Json::object();      // with those that schema/records/records.h names
    std::vector<int32_t> response_ids;  // the policy's, for Python functions that ask for them
    int64_t group = 0;                  // a group's samples stand together, and are all given to one rank
    int step = 0;
    // Other trainers decode the sampled tokens in other ways. Both are empty for a text that was given.
    std::string response_alone;  // by itself, as TRL and verl do: SentencePiece then drops the first space
    std::string raw_response;    // with its special tokens, as OpenRLHF does
};

// Fills those two from `response_ids`.
void decode_response(RewardInput& input, const Tokenizer& policy_tokenizer);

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

}  // namespace reins
