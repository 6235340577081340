#include "control/runs/rollback.h"

#include <fmt/format.h>

#include "assets/datasets/dataset.h"
#include "assets/hub/dataset_files.h"
#include "control/records/record_log.h"
#include "control/runs/reward_sources.h"
#include "formats/checksum.h"
#include "schema/config/config_file.h"
#include "schema/config/eval_sets.h"

namespace reins {

ResumePoint find_resume_point(const RunFolder& run) {
    ResumePoint point;
    std::vector<Problem> problems;
    for (std::vector<int> steps = checkpoint_steps(run); !steps.empty(); steps.pop_back()) {
        try {
            point.checkpoint = open_verified_checkpoint(run, steps.back());
            return point;
        } catch (const DamagedCheckpoint& damage) {
            point.damaged[steps.back()] = damage.cause();
            problems.push_back({"", damage.problems().front().message, ""});
        }
    }
    if (problems.empty()) return point;
    problems.push_back({"", "No checkpoint of this run is valid.",
                        fmt::format("Restore one, or move them out of {} to start again from the beginning.",
                                    run.checkpoints().string())});
    throw InputError(problems);
}

void roll_back(const RunFolder& run, const ResumePoint& point, std::vector<std::string>& notes,
               std::vector<Problem>& warnings) {
    remove_incomplete_checkpoints(run);
    const fs::path aside = set_aside_later_records(
        run, point.checkpoint ? point.checkpoint->record_bytes() : RecordSizes(), warnings);
    if (!aside.empty()) {
        notes.push_back(fmt::format("Later records were moved to {}.", run.relative_path(aside).string()));
    }
    for (const auto& [step, cause] : point.damaged) {
        const fs::path moved = quarantine_checkpoint(run, step);
        warnings.push_back({"", fmt::format("The checkpoint of step {} is damaged: {}.", step, cause),
                            fmt::format("It was moved to {}, and the run continues from step {}.",
                                        run.relative_path(moved).string(), point.step().value_or(0)),
                            Problem::Level::Warning});
    }
}

std::optional<std::string> changed_input(const RunFolder& run) {
    const Json manifest = read_json_file(run.manifest());
    const Json config = read_json_file(run.config());
    for (const auto& [split, data] : manifest.at("data").items()) {
        const Json* named =
            find_value(config, split.starts_with(kEvalSetPrefix) ? split + ".data" : "data." + split);
        if (named == nullptr) continue;
        const DataSource source{string_list(*named), split != "train"};
        // The hub's files are pinned to a commit.
        if (std::ranges::all_of(source.parts, is_hub_address)) continue;
        try {
            if (sha256_of_data(source) != data.at("sha256")) return source.name();
        } catch (const std::runtime_error&) {
            return source.name();
        }
    }
    for (const auto& [name, file] : python_files(config)) {
        if (!fs::exists(file)) return file;
        const std::string changed =
            changed_file(manifest.at("reward_sources").at(name), describe_source(file));
        if (!changed.empty()) return changed == file.filename() ? file.string() : changed;
    }
    return std::nullopt;
}

}  // namespace reins
