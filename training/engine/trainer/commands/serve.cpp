#include "engine/trainer/commands/serve.h"

#include <c10/core/GradMode.h>

#include "assets/datasets/row_parts.h"
#include "assets/examples/prompt_maker.h"
#include "base/json/request_loop.h"
#include "base/problem.h"
#include "engine/trainer/models.h"
#include "engine/trainer/policy_files.h"
#include "formats/chat/chat.h"
#include "rewards/kinds.h"
#include "schema/records/records.h"
#include "schema/replies/probe_replies.h"

namespace reins {
namespace {

Tokens requested_ids(const Json& request, const Tokenizer& tokenizer, const ModelInfo& info) {
    Tokens ids;
    if (request.contains("ids")) {
        const Json& listed = request["ids"];
        const auto is_id = [&](const Json& id) {
            return id.is_number_integer() && id >= 0 && id < info.vocab_size;
        };
        if (!listed.is_array() || !std::all_of(listed.begin(), listed.end(), is_id)) {
            throw InputError("", "\"ids\" is not a list of this model's token ids.",
                             c10::str("Use integers from 0 to ", info.vocab_size - 1, "."));
        }
        listed.get_to(ids);
    } else {
        ids = tokenizer.encode(required_string(request, "text"));
    }
    if (std::ssize(ids) > info.max_positions) {
        throw InputError("",
                         c10::str("The input has ", ids.size(), " tokens, and the model's limit is ",
                                  info.max_positions, "."),
                         "Shorten it.");
    }
    return ids;
}

// A recorded sample already has its chat. Any other prompt is rendered as it would be in a run.
void render_prompt(RewardInput& input, Json chat, const DataConfig& data,
                   const std::optional<PromptMaker>& policy) {
    if (chat.is_null() && input.columns.contains(kChatColumn)) return;
    const bool is_plain = chat.is_null();
    const ChatTemplate* chat_template =
        policy && policy->chat_template() ? &policy->template_for(false) : nullptr;
    chat = as_configured_chat(std::move(chat), input.prompt, data.chat, chat_template);
    if (chat.is_null()) return;
    input.columns[kChatColumn] = chat;
    if (is_plain && data.chat.wrap != WrapText::Always) input.columns[kPlainPromptColumn] = true;
    input.prompt = chat_template == nullptr ? plain_prompt(input)
                                            : chat_template->render(for_template(*chat_template, chat), true,
                                                                    chat_arguments(data, input.columns));
}

// Moves an episode's fields out of the columns. Without an environment, a line's "turns" is just a column.
void take_episode(RewardInput& input, const Config& config) {
    Json episode = input.columns.value(kEpisodeRequest, Json::object());
    if (input.columns.erase(kEpisodeRequest) == 0 && config.environment) {
        for (const char* field : {"turns", "finish", "environment_reward"}) {
            episode[field] = input.columns.value(field, Json());
            input.columns.erase(field);
        }
    }
    if (!episode.is_object()) return;
    input.turns = episode.value("turns", Json());
    const auto is_message = [](const Json& message) {
        return message.is_object() && message.value("role", Json()).is_string();
    };
    if (!input.turns.is_null() &&
        !(input.turns.is_array() && std::all_of(input.turns.begin(), input.turns.end(), is_message))) {
        throw InputError("", "\"turns\" is not a list of messages.",
                         "Copy it from a sample's record, or omit it.");
    }
    const Json finish = episode.value("finish", Json());
    input.has_failed = finish.is_string() && is_failed_finish(finish.get<std::string>());
    if (const Json reward = episode.value("environment_reward", Json()); !reward.is_null()) {
        if (!reward.is_number())
            throw InputError("", "\"environment_reward\" is not a number.", "Use a number, or omit it.");
        input.environment_score = EnvironmentScore{reward.get<double>()};
    }
}

RewardInput requested_sample(const Json& request, const Config& config,
                             const std::optional<PromptMaker>& policy) {
    RewardInput input{.response = required_string(request, "response"), .columns = request};
    take_episode(input, config);
    Json chat;
    if (request.value("prompt", Json()).is_array()) {
        chat = normalized_chat(request["prompt"]);
    } else {
        input.prompt = required_string(request, "prompt");
    }
    render_prompt(input, std::move(chat), config.data, policy);
    const Json ids = request.value("completion_ids", Json());
    if (ids.is_array() &&
        std::all_of(ids.begin(), ids.end(), [](const Json& id) { return id.is_number_integer(); })) {
        ids.get_to(input.response_ids);
        if (policy) decode_response(input, policy->tokenizer());
        // Always score the line's text, even if the ids decode to a different text.
        if (!input.response.ends_with(input.response_alone) ||
            input.response.size() > input.response_alone.size() + 1)
            input.response_alone = input.raw_response = "";
    } else if (!ids.is_null()) {
        throw InputError("", "\"completion_ids\" is not a list of token ids.", "Use integers, or omit it.");
    } else if (policy) {
        input.response_ids = policy->tokenizer().encode_plain(input.response);
    }
    for (const char* field : {"prompt", "response", "completion_ids"}) input.columns.erase(field);
    return input;
}

ScoreReply score_reply(const Config& config, const Scores& scores) {
    const auto if_finite = [](double value) {
        return std::isfinite(value) ? std::optional(value) : std::nullopt;
    };
    ScoreReply reply{
        .reward = if_finite(scores.total), .truncated = scores.texts_cut, .columns = scores.columns};
    for (size_t r = 0; r < scores.each.size(); ++r)
        reply.rewards.emplace_back(config.rewards[r].name, if_finite(scores.each[r]));
    return reply;
}

}  // namespace

void serve_logprobs(const Launch& launch) {
    const fs::path folder = launch.model_folders.at("policy");
    const Tokenizer tokenizer(policy_tokenizer_folder(launch));
    const ModelInfo info = read_model_info(folder, ModelRole::Policy);
    const Model model =
        load_model(folder, info, {.device = at::Device(launch.device), .keeps_low_precision = true}, {}, {},
                   starting_adapter(launch, info));
    const c10::NoGradGuard no_grad;
    answer_requests([&](const Json& request) {
        const Tokens ids = requested_ids(request, tokenizer, model.info);
        Json answer = {{"ids", ids}, {"logprobs", Json::array()}};
        if (ids.size() < 2) return answer;
        const TargetTokens targets(single_turn({ids.front()}, {ids.begin() + 1, ids.end()}));
        for (const float logprob : to_floats(score_responses(model, nullptr, targets, 1.0).logprobs)) {
            answer["logprobs"].push_back(number_to_json(logprob));
        }
        return answer;
    });
}

void serve_scores(const Launch& launch) {
    const Config config = typed_config(launch.config);
    RewardSet rewards = load_rewards(launch, config);
    std::optional<PromptMaker> policy;
    if (launch.model_folders.contains("policy")) {
        const fs::path folder = policy_tokenizer_folder(launch);
        policy.emplace(config, folder, Tokenizer(folder), INT32_MAX, launch.created);
    }
    const auto score = [&](const Json& requests) {
        std::vector<RewardInput> inputs;
        for (const Json& request : requests) {
            const RewardInput& input = inputs.emplace_back(requested_sample(request, config, policy));
            // A line that lacks a column is invalid input, not a broken reward.
            for (const RewardConfig& reward : config.rewards) {
                if (reward_applies(reward, input.columns))
                    with_setting_key(reward.key, [&] { check_reward_input(reward, input); });
            }
        }
        Json answers = Json::array();
        for (const Scores& scores : rewards.score(inputs)) answers.push_back(score_reply(config, scores));
        return answers;
    };
    const bool may_compare =
        std::ranges::any_of(config.rewards, &RewardSpec::runs_user_code, &RewardConfig::spec);
    answer_requests([&](Json request) -> Json {
        // `reins rescore` sends the sample's entire group, which only a Python reward can see.
        const Json group = request.value(kGroupRequest, Json());
        request.erase(kGroupRequest);
        if (may_compare && group.is_array()) return {{kGroupRequest, score(group)}};
        return score(Json::array({request})).front();
    });
}

}  // namespace reins
