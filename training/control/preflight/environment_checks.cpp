#include "control/preflight/environment_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "control/preflight/data_checks.h"
#include "formats/chat/tool_chat.h"
#include "formats/tokenizers/stops.h"
#include "rewards/environments/environment.h"
#include "rewards/environments/tool_host.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

constexpr size_t kMaxTriedRows = 8;
constexpr double kEnvironmentImportSeconds = 60;
constexpr int kUnlimitedTokens = 1 << 30;

// The setting to blame for what the environment's code does.
const char* environment_code_key(const EnvironmentConfig& environment) {
    return environment.agent     ? "environment.agent"
           : environment.factory ? "environment.factory"
           : environment.file    ? "environment.file"
                                 : "environment.python_tool";
}

// Null if a check, which must end soon, gives up on a slow import.
std::shared_ptr<ToolHost> start_tool_host(Inspection& inspection, const EnvironmentConfig& environment) {
    const double limit = inspection.options.runs_code ? 0 : kEnvironmentImportSeconds;
    const auto start = std::chrono::steady_clock::now();
    try {
        return make_tool_host(environment, {.steps = inspection.config.steps, .import_seconds = limit});
    } catch (const RewardBroken& error) {
        if (limit == 0 || std::chrono::steady_clock::now() - start < std::chrono::duration<double>(limit))
            throw InputError("", error.what(), "");
    }
    inspection.report({"environment.file",
                       fmt::format("Importing it takes over {} s, so it was not tried.", limit),
                       "Try it with `reins dry-run`.", kWarning});
    return nullptr;
}

// A configuration from someone else may name any program as its interpreter.
void parse_environment_file(const EnvironmentConfig& environment) {
    if (!environment.file) return;
    if (environment.python == "python3") {
        list_tool_file(*environment.file, environment.python);
    } else {
        read_file(*environment.file);
    }
}

void add_environment_reward(Inspection& inspection) {
    if (inspection.is_refused("rewards") ||
        std::ranges::any_of(inspection.config.rewards, &RewardSpec::comes_from_environment,
                            &RewardConfig::spec))
        return;
    Json& document = inspection.plan.config;
    const auto spec = std::ranges::find_if(reward_specs(), &RewardSpec::comes_from_environment);
    document["rewards"].push_back({{"type", spec->name}});
    document["rewards"].back() = resolve_config(document).document["rewards"].back();
    inspection.config.rewards.push_back(typed_config(document).rewards.back());
}

void require_other_rewards(Inspection& inspection, const EnvironmentConfig& environment) {
    if (!environment.factory || inspection.is_refused("rewards")) return;
    const std::string cause = fmt::format("{} has no get_reward().", *environment.factory);
    if (inspection.config.rewards.empty())
        inspection.report(
            {"rewards", "The run has no reward, and " + cause, "Add that method, or a reward."});
    const auto refuse_own = [&](const Config& config) {
        for (const RewardConfig& reward : config.rewards) {
            if (reward.spec().comes_from_environment())
                inspection.report({reward.key + ".type", cause, "Add that method, or remove this reward."});
        }
    };
    refuse_own(inspection.config);
    std::ranges::for_each(inspection.config.eval_sets, refuse_own);
}

void check_call_budget(Inspection& inspection, const ToolChat& chat, const Tokenizer& tokenizer) {
    const Json results = Json::array({{{"role", "tool"}, {"name", "add"}, {"content", "3"}}});
    const int64_t needed = std::ssize(tokenizer.encode_plain(R"({"name": "add", "arguments": {"a": 1}})")) +
                           std::ssize(chat.result_tokens(Tokens(), results));
    const int budget = inspection.config.generation.max_new_tokens;
    if (budget > needed) return;
    inspection.report(
        {"generation.max_new_tokens",
         fmt::format("These {} tokens cover all turns and results, but a short call and its result "
                     "already take about {}. A result that does not fit ends the episode.",
                     budget, needed),
         "Raise it to leave room for several calls and an answer.", kWarning});
}

Observation next_observation(Environment& environment) {
    for (;;) {
        if (std::vector<Observation> ready = environment.poll(kInterruptEvery); !ready.empty())
            return std::move(ready.front());
    }
}

// A hang or a crash would end only that episode, and a real turn may fare better than this one.
void end_tried_episode(Inspection& inspection, Environment& environment, EpisodeId episode, const char* key) {
    const InspectedModel& policy = inspection.policy.value();
    const Tokens stops =
        stop_token_set(policy.info.eos_token_ids, policy.tokenizer, inspection.config.generation.stop_tokens);
    std::string failure;
    try {
        environment.step(episode, {.tokens = {stops.empty() ? 0 : stops.back()}, .finish = "end"});
        const Observation end = next_observation(environment);
        failure = end.reward ? end.reward->failure : end.cause;
        if (episode == 0) inspection.tried_instance = end.instance;
    } catch (const RewardBroken& error) {
        failure = error.what();
    }
    if (failure.empty()) return;
    inspection.report({key, "An episode in which the policy says nothing failed: " + failure, "", kWarning});
}

}  // namespace

void EpisodeRows::add(const Prompt& prompt) {
    ++lengths_[std::ssize(prompt.tokens)];
    const auto factory_of = [](const Prompt& row) { return row.columns.value("environment", Json()); };
    if (first_.size() < kMaxTriedRows && std::ranges::count(first_, factory_of(prompt), factory_of) == 0)
        first_.push_back(prompt);
}

void check_environment(Inspection& inspection) {
    const std::optional<EnvironmentConfig>& environment = inspection.config.environment;
    if (!environment || inspection.is_refused("environment")) return;
    inspection.attempt(environment->file ? "environment.file" : "environment.python_tool", [&] {
        if (!inspection.options.runs_code && !inspection.options.calls_rewards)
            return parse_environment_file(*environment);
        inspection.tool_host = start_tool_host(inspection, *environment);
    });
    if (!inspection.tool_host) return;
    for (const std::string& sentence : inspection.tool_host->description().unshared) {
        inspection.report(
            {"environment.file", sentence,
             "Keep state in the instance of an environment.factory, and take tasks from the row.", kWarning});
    }
    if (inspection.tool_host->description().has_reward) return add_environment_reward(inspection);
    require_other_rewards(inspection, *environment);
}

void check_tool_template(Inspection& inspection, const PromptMaker& maker) {
    const Config& config = inspection.config;
    if (!config.environment || !config.environment->has_tools()) return;
    if (config.data.chat.wrap == WrapText::Never) {
        return inspection.report(fixed_by(
            "auto",
            {"data.chat.apply", "Only a chat template can show tools to the policy.", "Set it to auto."}));
    }
    inspection.attempt("data.chat.template", [&] {
        if (!maker.readable_chat_template()) {
            throw InputError(
                "", "The model has no chat template, so it cannot be shown tools.",
                "Choose a chat model that can call tools, or set data.chat.template to such a template.");
        }
        const ToolChat chat(maker.template_for(false), maker.tokenizer(), config.data.chat.arguments);
        check_call_budget(inspection, chat, maker.tokenizer());
        if (!inspection.is_refused("generation.stop_tokens")) add_stop_token(inspection, chat.end_token());
    });
}

std::vector<Prompt> try_environment(Inspection& inspection, const EpisodeRows& rows) {
    if (!inspection.tool_host || inspection.is_refused("environment") || inspection.is_refused("data.chat") ||
        inspection.is_refused("generation."))
        return {};
    // Without limits, to learn the prompts' full lengths.
    Config config = inspection.config;
    config.data.max_prompt_tokens = kUnlimitedTokens;
    const InspectedModel& policy = inspection.policy.value();
    const PromptMaker maker(config, policy.tokenizer_folder, policy.tokenizer, kUnlimitedTokens);
    const char* key = environment_code_key(config.environment.value());
    inspection.tool_host->release();
    inspection.tried_instance.clear();
    std::vector<Prompt> started;
    inspection.attempt(key, [&] {
        const std::unique_ptr<Environment> environment =
            make_environment(config, maker, inspection.tool_host);
        for (EpisodeId episode = 0; episode < std::ssize(rows.first()); ++episode) {
            try {
                environment->seed(episode, config.seed);
                environment->start(episode, rows.first()[episode]);
                Observation first = next_observation(*environment);
                if (first.kind == Observation::Kind::End) {
                    return inspection.report(
                        {key, "An episode failed before its first turn: " + first.cause, "", kWarning});
                }
                started.push_back(std::move(first.prompt));
            } catch (const RewardBroken& error) {
                throw InputError("", error.what(), "");
            }
            end_tried_episode(inspection, *environment, episode, key);
        }
    });
    return started;
}

int64_t check_episode_prompts(Inspection& inspection, const DataSource& source, const EpisodeRows& rows,
                              const std::vector<Prompt>& started, int limit) {
    if (started.empty()) return 0;
    const Config& config = inspection.config;
    if (std::ranges::any_of(started, [](const Prompt& prompt) { return prompt.content().empty(); })) {
        inspection.report(
            {source.is_eval ? "data.eval" : "data.train",
             source.blank_rows > 0
                 ? "There is no training data, and reset() returns no prompt."
                 : fmt::format("A row of {} has no prompt, and reset() returns none.", source.name()),
             "Return the prompt from reset(), or give data with a prompt column.",
             source.blank_rows > 0 ? Problem::Level::Error : kWarning});
    }
    int64_t added = 0;
    for (size_t at = 0; at < started.size(); ++at)
        added = std::max(added, std::ssize(started[at].tokens) - std::ssize(rows.first()[at].tokens));
    int64_t all = 0;
    int64_t too_long = 0;
    for (const auto& [length, times] : rows.lengths()) {
        all += times;
        too_long += length + added > limit ? times : 0;
    }
    if (too_long == 0) return added;

    const int64_t longest = rows.lengths().rbegin()->first + added;
    const bool is_allowed = added < limit && (config.data.truncate_long ||
                                              static_cast<double>(too_long) <=
                                                  config.data.max_left_out * static_cast<double>(all));
    const bool fits_context =
        longest + config.generation.max_new_tokens <= inspection.policy->info.max_positions;
    inspection.report(with_fix(
        {fits_context ? "data.max_prompt_tokens" : "generation.max_new_tokens",
         fmt::format("The environment adds {} tokens to a prompt, so {} of {} prompts in {} are longer than "
                     "{} tokens, "
                     "and would be truncated from the start.",
                     added, too_long, all, source.name(), limit),
         fits_context
             ? fmt::format("Raise this to {}, or shorten the tools' docstrings and the text of reset().",
                           longest)
             : fmt::format(
                   "Prompt and response must fit the model's {} tokens: lower this, or shorten the prompts.",
                   inspection.policy->info.max_positions),
         is_allowed ? kWarning : Problem::Level::Error},
        fits_context ? Json{{"data.max_prompt_tokens", longest}} : Json()));
    return added;
}

}  // namespace reins
