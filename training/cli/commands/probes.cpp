// `reins logprobs`, `score` and `generate`. Each prepares a launch and then executes reins-rank.
#include <unistd.h>

#include <iostream>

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
#include "control/queue/parents.h"
#include "control/runs/reward_sources.h"
#include "control/runs/run_setup.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/messages/rank_messages.h"

namespace reins {
namespace {

[[noreturn]] void exec_rank_server(const char* mode, const Launch& launch) {
    Subprocess::exec({program_path("reins-rank"), mode, to_line(launch)},
                     environment_for(libtorch_library()));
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
            throw InputError(key, "This setting cannot be changed for `reins generate`.",
                             "Change only seed, devices.threads and the settings under generation.");
        }
        apply_assignment(document, assignment);
    }
    ResolvedConfig resolved = resolve_config(document);
    if (has_errors(resolved.problems)) throw InputError(resolved.problems);
    return std::move(resolved.document);
}

// Generating runs the environment's code, but no reward's.
Json runnable_environment(const RunFolder& run, const Checkpoint& checkpoint, bool trusts) {
    const Json stored = {{"environment", resolve_config(checkpoint.config()).document.at("environment")}};
    std::vector<Problem> warnings;
    const Json runnable =
        runnable_config(run, reward_sources_of(run, checkpoint.manifest()), stored, stored, trusts, warnings);
    for (const Problem& warning : warnings) std::cerr << describe_with_level(warning) << '\n';
    return runnable.at("environment");
}

}  // namespace

int logprobs_command(const std::string& model_argument, const std::string& device) {
    std::string model =
        with_setting_key("--model", [&] { return model_from_argument(model_argument, RunUse::Policy); });
    Launch launch = launch_on(device);
    // An unsupported model is refused before its weights are downloaded.
    const PlannedModel pinned = with_setting_key("--model", [&] {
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
    exec_rank_server("logprobs", launch);
}

int score_command(const ConfigSource& source) {
    // With a run's own configuration, score with exactly the models that the run pinned.
    const std::optional<RunFolder> run = run_of_config(source.file_or_preset);
    std::vector<Problem> warnings;
    Json document = source.load_to_run();
    // Only the rewards' models must exist already.
    if (const std::optional<Json> stage = first_stage(document))
        set_value(document, "policy.model", stage->at("policy").at("model"));
    if (document.contains("rewards"))
        document.update(with_finished_parents({{"rewards", document.at("rewards")}}, warnings));
    for (const Problem& warning : warnings) std::cerr << describe_with_level(warning) << '\n';
    const RunPlan plan = preflight_rewards(document, run ? pinned_models(*run) : PlannedModels());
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
    exec_rank_server("score", launch);
}

int generate_command(const std::string& name, const std::optional<std::string>& step,
                     const ConfigSource& changes, const std::string& device) {
    const RunFolder run = RunFolder::open(name);
    const int chosen = resolve_checkpoint_step(run, step);
    const Descriptor checkpoint_lock = lock_checkpoint(run, chosen);
    const Checkpoint checkpoint(checkpoint_folder(run, chosen));
    Launch launch = launch_on(device);
    launch.config = with_sampling_changes(checkpoint.config(), changes.assignments);
    if (launch.config.contains("environment"))
        launch.config["environment"] = runnable_environment(run, checkpoint, changes.trusts);
    const Config config = typed_config(launch.config);
    if (config.algorithm.spec().trains_reward_model) {
        throw InputError("", run.root().string() + " trains a reward model, which generates no text.",
                         "Use it as a reward, and try it with `reins score`.");
    }
    launch.run = run.root();
    launch.checkpoint = checkpoint.folder();
    launch.threads = config.devices.threads.value_or(launch.threads);
    launch.created = creation_time(run);
    for (const auto& [key, model] : checkpoint.manifest().at("models").get<PlannedModels>()) {
        if (key.starts_with("policy"))
            launch.model_folders[key] = fetch_with_progress(model_setting(key), model);
    }
    exec_rank_server("generate", launch);
}

}  // namespace reins
