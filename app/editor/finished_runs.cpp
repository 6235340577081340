#include "app/editor/finished_runs.h"

#include "app/backend/backend_call.h"
#include "app/backend/reply_fields.h"
#include "app/widgets/formatting.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/hosts/host_paths.h"

namespace reins::app {
namespace {

FinishedRun finished_run_on(const Host& host, const Json& described) {
    const auto path_on_host = [&](const char* key) {
        const QString text = string_at(described, key);
        return !host.is_local() && text.startsWith('/') ? qt(std::string(kHostPrefix)) + text : text;
    };
    return {.folder = path_on_host("run"),
            .algorithm = string_at(described, "algorithm").toStdString(),
            .model = path_on_host("model").toStdString(),
            .has_adapter = json_at(described, "has_adapter") == true,
            .is_decoder = json_at(described, "is_decoder") == true};
}

}  // namespace

bool FinishedRun::fits(const Setting& setting) const {
    const bool is_reward_model = algorithm_spec(algorithm).trains_reward_model;
    if (setting.key == "policy.model") return !is_reward_model;
    if (setting.key == "rewards[].model") return is_reward_model;
    if (setting.key == "rewards[].path") return is_reward_model && has_adapter && is_decoder;
    return setting.key == "algorithm.critic.model" && is_decoder;
}

void request_finished_run(const Host& host, QObject* context, const QString& folder,
                          const std::function<void(const FinishedRun&)>& done, const OnFailure& failed) {
    new BackendCall(host, context, {"finished", folder}, [=](const BackendReply& reply) {
        reply.status == 0 ? done(finished_run_on(host, parse_reply(reply.output))) : failed(reply.errors);
    });
}

void request_finished_runs(const Host& host, QObject* context, const Setting& setting,
                           const std::function<void(const std::vector<FinishedRun>&)>& done) {
    new BackendCall(host, context, {"finished"}, [host, &setting, done](const BackendReply& reply) {
        std::vector<FinishedRun> runs;
        for (const Json& described : reply.status == 0 ? parse_reply(reply.output) : Json()) {
            if (FinishedRun run = finished_run_on(host, described); run.fits(setting))
                runs.push_back(std::move(run));
        }
        done(runs);
    });
}

std::vector<FollowUp> follow_ups(const FinishedRun& run) {
    const std::string folder = run.folder.toStdString();
    const auto fits = [&](const char* key) { return run.fits(*find_setting(key)); };
    std::vector<FollowUp> all;
    const auto add = [&](const QString& title, const std::vector<std::pair<std::string, Json>>& values) {
        all.push_back({title, {{"version", kConfigVersion}}});
        for (const auto& [key, value] : values) set_value(all.back().document, key, value);
    };
    if (fits("policy.model")) {
        for (const AlgorithmSpec& algorithm : algorithm_specs()) {
            add(algorithm.trains_reward_model ? "Train a reward model from it"
                                              : "Train it with " + qt(algorithm.name),
                {{"policy.model", folder}, {"algorithm.name", algorithm.name}});
            if (algorithm.is_online()) set_value(all.back().document, "rewards[0].type", "classifier");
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
