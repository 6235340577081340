#include "cli/stored_config.h"

#include <iostream>
#include <set>

#include "assets/checkpoints/checkpoint.h"
#include "control/runs/reward_sources.h"
#include "control/runs/trust.h"
#include "schema/config/config_file.h"

namespace reins {

Json runnable_config(const RunFolder& run, const Json& sources, Json stored, Json changed, bool trusts,
                     std::vector<Problem>& warnings) {
    use_kept_sources(run, sources, stored);
    const std::vector<Problem> replaced = use_kept_sources(run, sources, changed);
    require_trust(run, stored, changed, trusts);
    warnings.insert(warnings.end(), replaced.begin(), replaced.end());
    return changed;
}

Json ConfigSource::load() const {
    Json document = load_config(file_or_preset);
    for (const std::string& assignment : assignments) apply_assignment(document, assignment);
    return document;
}

Json ConfigSource::load_to_run() const {
    const std::optional<RunFolder> run = run_of_config(file_or_preset);
    if (!run) return load();
    std::vector<Problem> warnings;
    Json document =
        runnable_config(*run, reward_sources_of(*run), load_config(file_or_preset), load(), trusts, warnings);
    for (const Problem& warning : warnings) std::cerr << describe_with_level(warning) << '\n';
    return document;
}

int trust_command(const std::string& name, bool check_only) {
    const RunFolder run = RunFolder::open(name);
    std::vector<std::pair<Json, Json>> stored = {{load_config(run.config()), reward_sources_of(run)}};
    for (const int step : checkpoint_steps(run)) {
        try {
            const Json manifest = Checkpoint(checkpoint_folder(run, step)).manifest();
            stored.emplace_back(manifest.at("config"), reward_sources_of(run, manifest));
        } catch (const InputError&) {
            continue;  // a damaged checkpoint's code is never executed
        }
    }
    std::set<std::string> parts;
    for (auto& [config, sources] : stored) {
        use_kept_sources(run, sources, config);
        for (std::string& part : untrusted_parts(run, config)) parts.insert(std::move(part));
        if (!check_only) trust_run(run, config);
    }
    for (const std::string& part : parts) std::cout << part << '\n';
    return 0;
}

}  // namespace reins
