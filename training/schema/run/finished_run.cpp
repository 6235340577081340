#include "schema/run/finished_run.h"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "schema/run/run_summary.h"
#include "schema/specs/algorithm_spec.h"

namespace reins {
namespace {

// An encoder's head is named "classifier", and a decoder's is named "score".
bool trained_an_encoder(const RunFolder& run) {
    const std::string step = fmt::format("step-{:06}", run.read_status().checkpoint_step.value_or(0));
    const Json manifest = read_json_file(run.checkpoints() / step / "manifest.json");
    for (const auto& [tensor, shape] : manifest.at("shapes").items()) {
        if (tensor.find("classifier.") != std::string::npos) return true;
    }
    return false;
}

}  // namespace

FinishedRun describe_finished_run(const RunFolder& run) {
    const Json config = read_json_file(run.config());
    const Json& policy = config.at("policy");
    const std::string algorithm = config.at("algorithm").at("name");
    return {
        .folder = run.root().string(),
        .algorithm = algorithm,
        .model = policy.at("model").get<std::string>(),
        .has_adapter = !policy.value("lora", Json()).is_null() || !policy.value("adapter", Json()).is_null(),
        .is_decoder = !algorithm_spec(algorithm).trains_reward_model || !trained_an_encoder(run),
        .title = display_name(run)};
}

std::vector<FinishedRun> describe_finished_runs() {
    std::multimap<double, FinishedRun, std::greater<>> by_start;
    for (const RunFolder& run : known_runs()) {
        try {
            if (const Status status = run.read_status();
                status.state == RunState::Finished && status.watched.empty())
                by_start.emplace(status.started, describe_finished_run(run));
        } catch (const std::exception&) {
            // An unreadable run cannot be trained from either. Entering its folder by hand shows the error.
        }
    }
    std::vector<FinishedRun> all;
    all.reserve(by_start.size());
    for (const auto& [started, run] : by_start) all.push_back(run);
    return all;
}

}  // namespace reins
