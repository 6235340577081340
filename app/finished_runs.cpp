#include "app/finished_runs.h"

#include "app/run_list.h"
#include "app/wording.h"
#include "contract/config.h"
#include "contract/config_file.h"
#include "contract/run_folder.h"

namespace reins::app {
namespace {

// An encoder's head is named classifier, and a decoder's score.
bool trained_an_encoder(const RunFolder& run) {
    const QString step =
        QString("step-%1").arg(run.read_status().checkpoint_step.value_or(0), 6, 10, QChar('0'));
    const Json manifest = read_json_file(run.checkpoints() / step.toStdString() / "manifest.json");
    for (const auto& [tensor, shape] : manifest.at("shapes").items()) {
        if (tensor.find("classifier.") != std::string::npos) return true;
    }
    return false;
}

}  // namespace

bool FinishedRun::fits(const Setting& setting) const {
    const bool scores = algorithm == "reward_model";
    if (setting.key == "policy.model") return !scores;
    if (setting.key == "rewards[].model") return scores;
    if (setting.key == "rewards[].path") return scores && has_adapter && is_decoder;
    return setting.key == "algorithm.critic.model" && is_decoder;
}

FinishedRun read_finished_run(const QString& folder) {
    const RunFolder files(folder.toStdString());
    const Json config = read_json_file(files.config());
    const Json& policy = config.at("policy");
    FinishedRun run{
        .folder = folder,
        .algorithm = config.at("algorithm").at("name"),
        .model = policy.at("model"),
        .has_adapter = !policy.value("lora", Json()).is_null() || !policy.value("adapter", Json()).is_null()};
    run.is_decoder = run.algorithm != "reward_model" || !trained_an_encoder(files);
    return run;
}

std::vector<FinishedRun> finished_runs_for(const Setting& setting) {
    std::vector<FinishedRun> runs;
    for (const ListedRun& listed : list_runs()) {
        if (listed.status.state != RunState::Finished || !listed.status.watched.empty()) continue;
        try {
            if (FinishedRun run = read_finished_run(listed.folder); run.fits(setting))
                runs.push_back(std::move(run));
        } catch (const std::exception&) {
            // A run that cannot be read cannot be trained from either. Typing its folder says why.
        }
    }
    return runs;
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
        for (const std::string& algorithm : find_setting("algorithm.name")->choices) {
            add(algorithm == "reward_model" ? "Make a reward model of it" : "Train it with " + qt(algorithm),
                {{"policy.model", folder}, {"algorithm.name", algorithm}});
            if (!is_offline(algorithm)) set_value(all.back().document, "rewards[0].type", "classifier");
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
