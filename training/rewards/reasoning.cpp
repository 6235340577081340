#include "rewards/reasoning.h"

#include "rewards/captures.h"

namespace reins {
namespace {

// A template such as DeepSeek-R1's opens the reasoning in the prompt.
bool opens_reasoning(std::string_view prompt) {
    return prompt.substr(0, prompt.find_last_not_of(" \n") + 1).ends_with("<think>");
}

}  // namespace

std::string text_with_reasoning(const RewardConfig& config, const RewardInput& input) {
    std::string text = reward_text(config, input);
    const bool lost_tags = config.input == "response" && !input.turns.is_array() &&
                           input.raw_response.find("think>") != std::string::npos &&
                           text.find("think>") == std::string::npos;
    if (!lost_tags) return text;
    static const Captures other_tokens(R"(<[|｜][^<>]*+>|</s>)");
    return other_tokens.replace(input.raw_response, "");
}

bool must_close_reasoning(const RewardConfig& config, const RewardInput& input) {
    return config.fields.value("reasoning", "") == "required" || opens_reasoning(input.prompt);
}

}  // namespace reins
