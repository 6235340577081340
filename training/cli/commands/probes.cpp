// logprobs, score and generate. What needs a model is handed over to reins-rank.
#include <unistd.h>

#include "assets/adapters/adapter_files.h"
#include "assets/adapters/adapter_plan.h"
#include "assets/checkpoints/retention.h"
#include "assets/export/run_export.h"
#include "assets/models/planned_model.h"
#include "base/libraries/libraries.h"
#include "base/process/subprocess.h"
#include "cli/commands.h"
#include "cli/fetch.h"
#include "cli/stored_config.h"
#include "control/preflight/machine.h"
#include "control/preflight/preflight.h"
#include "control/runs/run_setup.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/messages/rank_messages.h"

namespace reins {
namespace {

[[noreturn]] void become_server(const char* what, const Launch& launch) {
    const fs::path program = program_path("reins-rank");
    std::vector<std::string> variables = environment_for(libtorch_library());
    ::execle(program.c_str(), program.c_str(), what, to_line(launch).c_str(), nullptr,
             exec_words(variables).data());
    throw std::system_error(errno, std::generic_category(), "Cannot start " + program.string());
}

Launch launch_on(const std::string& device) {
    const Machine machine = probe_machine(device == "cuda");
    if (device == "cuda" && machine.gpus.empty())
        throw InputError("--device", machine.why_no_gpus, "Use --device cpu.");
    return {.threads = machine.cores, .device = device == "cuda" ? "cuda:0" : "cpu"};
}

Json with_sampling_changes(Json document, const std::vector<std::string>& assignments) {
    for (const std::string& assignment : assignments) {
        const std::string key = assignment.substr(0, assignment.find('='));
        if (!key.starts_with("generation.") && key != "seed" && key != "devices.threads") {
            throw InputError(key, "It cannot be changed for `reins generate`.",
                             "Change only seed, devices.threads and the settings under generation.");
        }
        apply_assignment(document, assignment);
    }
    ResolvedConfig resolved = resolve_config(document);
    if (has_errors(resolved.problems)) throw InputError(resolved.problems);
    return std::move(resolved.document);
}

}  // namespace

int logprobs_command(const std::string& given, const std::string& device) {
    std::string model = blaming("--model", [&] { return model_from_argument(given, RunUse::Policy); });
    Launch launch = launch_on(device);
    // An unsupported model is refused before its weights are downloaded.
    const PlannedModel pinned = blaming("--model", [&] {
        ModelFiles files = fetch_model(model, "main", Fetch::Description);
        if (is_adapter(files.folder)) {
            launch.model_folders["policy.adapter"] = files.folder;
            model = base_of_adapter(files.folder);
            files = fetch_model(model, read_adapter_config(files.folder).base_revision(), Fetch::Description);
        }
        read_model_info(files.folder, ModelRole::Policy);
        return pin_model(model, "main", files);
    });
    launch.model_folders["policy"] = fetch_with_progress("--model", pinned);
    become_server("logprobs", launch);
}

int score_command(const ConfigSource& source) {
    // A run's own configuration scores with the very models that the run used.
    const std::optional<RunFolder> run = run_of_config(source.file_or_preset);
    const RunPlan plan = preflight_rewards(source.load_to_run(), run ? pinned_models(*run) : PlannedModels());
    if (has_errors(plan.problems)) throw InputError(plan.problems);
    Launch launch = launch_of(plan);
    launch.device = plan.devices.front();
    if (run) launch.created = creation_time(*run);
    const bool needs_base =
        std::ranges::any_of(plan.models, [](const auto& entry) { return entry.first.ends_with(".path"); });
    for (const auto& [key, model] : plan.models) {
        launch.model_folders[key] =
            fetch_with_progress(model_setting(key), model,
                                key == "policy" && !needs_base ? Fetch::Description : Fetch::Everything);
    }
    become_server("score", launch);
}

int generate_command(const std::string& name, const std::optional<std::string>& step,
                     const std::vector<std::string>& assignments, const std::string& device) {
    const RunFolder run = RunFolder::open(name);
    const int chosen = chosen_step(run, step);
    const Descriptor held = hold_checkpoint(run, chosen);
    const Checkpoint checkpoint(checkpoint_folder(run, chosen));
    Launch launch = launch_on(device);
    launch.config = with_sampling_changes(checkpoint.config(), assignments);
    const Config config = typed_config(launch.config);
    if (config.algorithm.trains_reward_model()) {
        throw InputError("", run.root().string() + " trains a reward model, which writes no text.",
                         "Name it as a reward, and try it with `reins score`.");
    }
    launch.run = run.root();
    launch.checkpoint = checkpoint.folder();
    launch.threads = config.devices.threads.value_or(launch.threads);
    launch.created = creation_time(run);
    for (const auto& [key, model] : checkpoint.manifest().at("models").get<PlannedModels>()) {
        if (key.starts_with("policy"))
            launch.model_folders[key] = fetch_with_progress(model_setting(key), model);
    }
    become_server("generate", launch);
}

}  // namespace reins
