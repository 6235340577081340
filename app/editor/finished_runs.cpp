#include "app/editor/finished_runs.h"

#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/widgets/formatting.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/hosts/host_paths.h"

namespace reins::app {
namespace {

FinishedRun finished_run_on(const Host& host, FinishedRun run) {
    for (std::string* path : {&run.folder, &run.model}) {
        if (!host.is_local() && path->starts_with('/')) path->insert(0, kHostPrefix);
    }
    return run;
}

bool setting_accepts(const Setting& setting, const FinishedRun& run) {
    const bool is_reward_model = algorithm_spec(run.algorithm).trains_reward_model;
    if (setting.key == "policy.model") return !is_reward_model;
    if (setting.key == "rewards[].model") return is_reward_model;
    if (setting.key == "rewards[].path") return is_reward_model && run.has_adapter && run.is_decoder;
    return setting.key == "algorithm.critic.model" && run.is_decoder;
}

void request_accepted_runs(const Host& host, QObject* context, const QString& command, const Setting& setting,
                           const std::function<void(const std::vector<FinishedRun>&)>& done) {
    new BackendCall(host, context, {command}, [host, &setting, done](const BackendReply& reply) {
        std::vector<FinishedRun> runs;
        for (const FinishedRun& run :
             reply.read<std::vector<FinishedRun>>().value_or(std::vector<FinishedRun>())) {
            if (setting_accepts(setting, run)) runs.push_back(finished_run_on(host, run));
        }
        done(runs);
    });
}

// Pairs also serve as examples, and both have prompts.
bool can_train_on_data_of(const AlgorithmSpec& next, const AlgorithmSpec& earlier) {
    return next.is_online() || next.trains_on == earlier.trains_on || earlier.reads_pairs();
}

// The settings that define the task, where they differ from the next algorithm's defaults.
Json inherited_settings(const Json& config, const AlgorithmSpec& earlier, const AlgorithmSpec& next) {
    const bool keeps_data = can_train_on_data_of(next, earlier);
    const bool has_same_task = next.trains_on == earlier.trains_on && next.generates() == earlier.generates();
    Json document = {{"version", kConfigVersion}};
    for (const Setting& setting : settings()) {
        const std::string& key = setting.key;
        const bool is_kept =
            key.starts_with("data.chat.") || (keeps_data && key.starts_with("data.")) ||
            (has_same_task && key.starts_with("eval.")) ||
            (keeps_data && key.starts_with("generation.") && key != "generation.cache_tokens");
        const Json* value = find_value(config, key);
        if (is_kept && value != nullptr && setting.group() == nullptr && setting.applies_to(next.name) &&
            *value != setting.default_for(next.name))
            set_value(document, key, *value);
    }
    if (const Json* rewards = find_value(config, "rewards");
        next.is_online() && rewards != nullptr && !rewards->empty())
        document["rewards"] = *rewards;
    return document;
}

bool has_reward_adapter(const Json& value) {
    return value.is_structured() &&
           (value.contains("path") || std::any_of(value.begin(), value.end(), has_reward_adapter));
}

}  // namespace

void request_finished_run(const Host& host, QObject* context, const QString& folder,
                          const std::function<void(const FinishedRun&)>& done, const OnFailure& failed) {
    new BackendCall(host, context, {"finished", folder}, [=](const BackendReply& reply) {
        const auto run = reply.read<FinishedRun>();
        run ? done(finished_run_on(host, *run)) : failed(reply.why_unreadable());
    });
}

void request_finished_runs(const Host& host, QObject* context, const Setting& setting,
                           const std::function<void(const std::vector<FinishedRun>&)>& done) {
    request_accepted_runs(host, context, "finished", setting, done);
}

void request_pending_runs(const Host& host, QObject* context, const Setting& setting,
                          const std::function<void(const std::vector<FinishedRun>&)>& done) {
    request_accepted_runs(host, context, "pending", setting, done);
}

std::vector<FollowUp> follow_ups(const FinishedRun& run, const Json& config) {
    const std::string& folder = run.folder;
    const auto fits = [&](const char* key) { return setting_accepts(*find_setting(key), run); };
    std::vector<FollowUp> all;
    const auto add = [&](const QString& title, const std::vector<std::pair<std::string, Json>>& values,
                         const AlgorithmSpec& next = default_algorithm()) {
        all.push_back({title, inherited_settings(config, algorithm_spec(run.algorithm), next)});
        for (const auto& [key, value] : values) set_value(all.back().document, key, value);
    };
    if (fits("policy.model")) {
        for (const AlgorithmSpec& algorithm : algorithm_specs()) {
            add(algorithm.trains_reward_model ? "Train a reward model from it"
                                              : "Train it with " + qt(algorithm.name),
                {{"policy.model", folder}, {"algorithm.name", algorithm.name}}, algorithm);
            Json& document = all.back().document;
            if (algorithm.is_online() && !document.contains("rewards"))
                set_value(document, "rewards[0].type", "classifier");
            // A reward adapter scores with the policy's base model, which merging would change.
            if (has_reward_adapter(document) && run.has_adapter) {
                document["policy"] = {{"model", run.model}, {"adapter", folder}};
                for (const char* key : {"policy.revision", "policy.quantization"}) {
                    if (const Json* value = find_value(config, key)) set_value(document, key, *value);
                }
            }
        }
        return all;
    }
    add("Use it as a reward", {{"rewards[0].type", "classifier"}, {"rewards[0].model", folder}});
    if (fits("rewards[].path")) {
        add("Use it as a reward adapter on its base model", {{"policy.model", run.model},
                                                             {"policy.lora", Json::object()},
                                                             {"rewards[0].type", "adapter"},
                                                             {"rewards[0].path", folder}});
    }
    if (fits("algorithm.critic.model")) {
        add("Use it as ppo's reward and critic", {{"rewards[0].type", "classifier"},
                                                  {"rewards[0].model", folder},
                                                  {"algorithm.critic.model", folder}});
    }
    return all;
}

}  // namespace reins::app
