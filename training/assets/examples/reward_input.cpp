#include "assets/examples/reward_input.h"

#include <algorithm>

#include "base/problem.h"
#include "schema/config/text_template.h"
#include "schema/records/records.h"
#include "schema/records/transcript.h"

namespace reins {
namespace {

std::string response_for(const RewardConfig& reward, const RewardInput& input) {
    return input.turns.is_array() && reward.spec().only_measures
               ? policy_transcript(turns_from_record({{"turns", input.turns}}))
               : final_answer_text(input);
}

}  // namespace

const Json* prompt_chat(const RewardInput& input) {
    const Json* chat = find_column(input.columns, kChatColumn);
    const auto is_message = [](const Json& message) {
        return message.is_object() && message.contains("role") &&
               message.value("content", Json()).is_string();
    };
    return chat != nullptr && chat->is_array() && !chat->empty() &&
                   std::all_of(chat->begin(), chat->end(), is_message)
               ? chat
               : nullptr;
}

void decode_response(RewardInput& input, const Tokenizer& policy_tokenizer) {
    input.response_alone = policy_tokenizer.decode(input.response_ids);
    input.raw_response = policy_tokenizer.decode_continuation(input.response_ids, false);
}

bool has_plain_prompt(const RewardInput& input) {
    return prompt_chat(input) == nullptr || input.columns.value(kPlainPromptColumn, Json()) == true;
}

std::string plain_prompt(const RewardInput& input) {
    const Json* chat = prompt_chat(input);
    if (chat == nullptr) return input.prompt;
    if (has_plain_prompt(input)) return chat->back().at("content");
    std::string text;
    for (const Json& message : *chat) text += message.at("content").get<std::string>() + "\n";
    return text;
}

std::string final_answer_text(const RewardInput& input) {
    if (!input.turns.is_array()) return input.response;
    const auto last = std::find_if(input.turns.rbegin(), input.turns.rend(),
                                   [](const Json& message) { return message.at("role") == "assistant"; });
    if (last == input.turns.rend()) return "";
    const Json reasoning = last->value("reasoning_content", Json());
    return (reasoning.is_string() ? "<think>\n" + reasoning.get<std::string>() + "\n</think>\n\n" : "") +
           turn_content({*last});
}

Json template_values(const RewardInput& input) {
    std::string prompt = plain_prompt(input);
    if (!has_plain_prompt(input)) prompt.pop_back();
    Json values = input.columns;
    for (const size_t pass : {0, 1}) {
        if (!input.columns.contains(kPassResponseColumns.at(1 - pass))) continue;
        values.emplace(kPassPromptColumns.at(pass), prompt);
        values.emplace(kPassResponseColumns.at(pass), input.response);
    }
    values["prompt"] = prompt;
    values["response"] = final_answer_text(input);
    return values;
}

std::string reward_text(const RewardConfig& reward, const RewardInput& input) {
    if (reward.sees_prompt) return plain_prompt(input) + response_for(reward, input);
    if (reward.input == "response") {
        return input.turns.is_array() || input.raw_response.empty() ? response_for(reward, input)
                                                                    : input.response_alone;
    }
    return with_setting_key(reward.key + ".input",
                            [&] { return TextTemplate(reward.input).fill(template_values(input)); });
}

}  // namespace reins
