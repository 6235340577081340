#include "assets/export/run_export.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "assets/adapters/adapter_files.h"
#include "assets/checkpoints/retention.h"
#include "assets/export/export.h"
#include "assets/models/planned_model.h"
#include "base/files/file_lock.h"
#include "base/files/temporary_folder.h"
#include "formats/checksum.h"

namespace reins {
namespace {

constexpr std::string_view kUnfinishedExport = ".unfinished-";

PlannedModel starting_model(const RunFolder& run) {
    return read_json_file(run.manifest()).at("models").at("policy").get<PlannedModel>();
}

// A model's folder may have a manifest.json too.
bool is_run_name(const std::string& name) {
    const fs::path folder = runs_folder() / name;
    std::error_code ignored;
    return !name.empty() && fs::exists(folder / "manifest.json", ignored) && RunFolder(folder).holds_run() &&
           std::ranges::none_of(kWeightsEntries,
                                [&](const char* file) { return fs::exists(folder / file, ignored); });
}

bool is_inside_run(const fs::path& model) {
    for (fs::path folder = model; model.is_absolute() && folder.has_relative_path();) {
        folder = folder.parent_path();
        if (is_run_name(folder)) return true;
    }
    return false;
}

struct NamedRun {
    RunFolder run;
    std::optional<std::string> step;
};

std::optional<NamedRun> named_run(const std::string& name) {
    if (is_run_name(name)) return NamedRun{RunFolder::open(runs_folder() / name)};
    const size_t at = name.rfind('@');
    std::error_code ignored;
    if (at == std::string::npos || (name.starts_with('/') && fs::exists(name, ignored))) return std::nullopt;
    const std::string run = name.substr(0, at);
    const std::string step = name.substr(at + 1);
    if (is_run_name(run)) return NamedRun{RunFolder::open(runs_folder() / run), step};
    if (step != "best" && step.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
    throw InputError("", fmt::format("There is no run at \"{}\".", run),
                     "Use a run's folder; `reins list` shows them. Only a run's name may be followed by @.");
}

void require_kind(const RunFolder& run, const Checkpoint& checkpoint, RunUse use) {
    using enum RunUse;
    const auto refuse = [&](const char* trained, const char* fix) {
        throw InputError("", fmt::format("The run {} trained {}.", run.root().string(), trained), fix);
    };
    const bool is_reward_model = trains_reward_model(checkpoint);
    if (is_reward_model && (use == Policy || use == PolicyAdapter))
        refuse("a reward model, which cannot generate", "Use it as the model of a classifier reward.");
    if (!is_reward_model && (use == Reward || use == RewardAdapter))
        refuse("a policy, which produces no score", "Name a run of the algorithm reward_model.");
    if (!is_reward_model && use == ClassifierInitAdapter)
        refuse("a policy, which produces no score", "Use it as policy.model.");
    if (!trains_adapter(checkpoint) && (use == PolicyAdapter || use == ClassifierInitAdapter))
        refuse("a full model, not an adapter", "Use it as policy.model.");
    if (use == RewardAdapter && !(trains_adapter(checkpoint) && trains_score_head(checkpoint))) {
        refuse(trains_adapter(checkpoint) ? "an encoder, which cannot be a policy's base"
                                          : "a full model, not an adapter",
               "Use it as the model of a classifier reward.");
    }
}

bool needs_full_model(const RunFolder& run, const Checkpoint& checkpoint, RunUse use,
                      const std::string& frozen_base) {
    if (use == RunUse::ClassifierInit)
        return !trains_score_head(checkpoint) || starting_model(run).model != frozen_base;
    return use == RunUse::Policy || use == RunUse::Reward;
}

void write_cached_export(const RunFolder& run, const Checkpoint& checkpoint, const fs::path& folder,
                         bool merge) {
    const fs::path exports = folder.parent_path();
    fs::create_directories(exports);
    // A second process waits here, and then finds the export already written.
    const Descriptor lock = wait_for_lock(exports / ".lock");
    if (fs::exists(folder)) return;
    std::error_code ignored;
    for (const fs::path& leftover : std::vector<fs::path>(fs::directory_iterator(exports), {})) {
        if (lock && leftover.filename().string().starts_with(kUnfinishedExport))
            fs::remove_all(leftover, ignored);
    }
    // A random name, since processes on two machines may have the same process id.
    const TemporaryFolder temporary(exports / kUnfinishedExport);
    try {
        const fs::path written = temporary.path() / "model";
        export_checkpoint(run, checkpoint, written, merge ? ExportForm::FullModel : ExportForm::Adapter);
        for (const fs::directory_entry& file : fs::directory_iterator(written)) sync_to_disk(file.path());
        sync_to_disk(written);
        fs::rename(written, folder);
        sync_to_disk(exports);
    } catch (...) {
        if (!fs::exists(folder)) throw;
    }
}

fs::path cached_export(const NamedRun& named, RunUse use, const std::string& frozen_base) {
    const RunFolder& run = named.run;
    if (!named.step && !has_ended(run.read_status().state)) {
        throw InputError(
            "",
            fmt::format("The run {} is live, so its last checkpoint keeps changing.", run.root().string()),
            "Name a checkpoint as RUN@STEP, or queue this run, which then waits for that one.");
    }
    const int step = resolve_checkpoint_step(run, named.step);
    const Descriptor lock = lock_checkpoint(run, step);
    const Checkpoint checkpoint(checkpoint_folder(run, step));
    require_kind(run, checkpoint, use);
    const bool merge = needs_full_model(run, checkpoint, use, frozen_base);
    // A run that rolls back and repeats a step may get different weights, which the hash distinguishes.
    fs::path folder = run.root() / "exports" /
                      fmt::format("{}-{}{}", checkpoint.folder().filename().string(),
                                  trains_adapter(checkpoint) && !merge ? "adapter-" : "",
                                  sha256_of_file(checkpoint.folder() / "manifest.json").substr(0, 8));
    try {
        if (!fs::exists(folder)) write_cached_export(run, checkpoint, folder, merge);
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("Cannot write {}: {}.", folder.string(), error.code().message()),
                         "Free disk space or fix the permissions, or write the model elsewhere with `reins "
                         "export` and use that folder.");
    }
    return folder;
}

}  // namespace

ExportForm export_checkpoint(const RunFolder& run, const Checkpoint& checkpoint, const fs::path& out,
                             std::optional<ExportForm> requested, const std::string& moved_base) {
    PlannedModels models = read_json_file(run.manifest()).at("models").get<PlannedModels>();
    for (const char* key : {"policy", "policy.adapter"}) {
        if (const fs::path copy = starting_model_copy(RunFolder(run.root()), key);
            models.contains(key) && fs::exists(copy))
            models.at(key).model = copy;
    }
    PlannedModel& policy = models.at("policy");
    if (!moved_base.empty()) policy.model = fs::absolute(moved_base);
    const auto fetch_base = [&](Fetch what) {
        return with_setting_key("--model", [&] { return fetch_pinned(policy, what); });
    };
    ExportSources sources{policy.model};
    try {
        sources.base = fetch_base(Fetch::Description);
    } catch (const InputError&) {
        sources.base = fetch_base(Fetch::Tokenizer);  // an adapter can do without the base's weights
    }
    with_setting_key("policy.adapter", [&] {
        sources.tokenizer = fetch_policy_tokenizer(models);
        if (trains_adapter(checkpoint) && checkpoint.state().at("adapter").contains(kFrozenTensorsKey))
            sources.adapter = fetch_pinned(models.at("policy.adapter"), Fetch::Everything).folder;
    });
    const ExportForm form = !trains_adapter(checkpoint)           ? ExportForm::FullModel
                            : requested                           ? *requested
                            : is_inside_run(policy.model)         ? ExportForm::FullModel
                            : needs_own_base(checkpoint, sources) ? ExportForm::AdapterWithBase
                                                                  : ExportForm::Adapter;
    if (form != ExportForm::Adapter) sources.base = fetch_base(Fetch::Everything);
    write_export(checkpoint, sources, form, out);
    return form;
}

std::string model_of_run(const std::string& name, RunUse use, const std::string& frozen_base) {
    try {
        const std::optional<NamedRun> named = named_run(name);
        return named ? cached_export(*named, use, frozen_base).string() : name;
    } catch (const InputError& error) {
        // Callers have no --model or --step flag, so the error must not name one as its key.
        Problem problem = error.problems().front();
        if (problem.key == "--model") {
            problem.message.insert(0, "The model that the run started from is not available. ");
            problem.fix = "Restore it, or pass its location to `reins export --model` and use that export.";
        }
        throw InputError("", problem.message, problem.fix);
    }
}

std::string model_from_argument(const std::string& argument, RunUse use) {
    const std::string run = argument.substr(0, argument.rfind('@'));
    return model_of_run(
        folder_or_name(run) == run ? folder_or_name(argument) : fs::absolute(argument).string(), use);
}

}  // namespace reins
