#include "control/preflight/preflight.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/libraries/libraries.h"
#include "control/preflight/inspection.h"
#include "schema/config/config_file.h"
#include "schema/hosts/host_paths.h"
#include "schema/ranks/backend_rules.h"

namespace reins {
namespace {

Layout check_devices(Inspection& inspection) {
    inspection.attempt("REINS_KERNELS", check_requested_kernels);
    RunPlan& plan = inspection.plan;
    const std::optional<Machine>& target_machine = inspection.options.target_machine;
    Layout layout =
        plan_layout(inspection.config,
                    target_machine ? *target_machine : probe_machine(inspection.config.devices.type != "cpu"),
                    plan.problems);
    plan.devices = layout.devices;
    plan.threads = layout.threads;
    plan.budget.pass_tokens = default_pass_tokens(layout.on_cpu());  // until the models' sizes are known
    plan.config["devices"]["type"] = layout.type;
    plan.config["devices"]["ranks"] = std::max<size_t>(1, layout.devices.size());
    plan.config["policy"]["precision"] = layout.precision;
    return layout;
}

// The hardware chose the precision before the models were known. `requested` is the setting as it was given.
void fit_precision_to_models(Inspection& inspection, const std::string& requested, Layout& layout) {
    if (layout.precision == "bfloat16" && inspection.workload.needs_float32()) {
        if (requested == "auto") {
            inspection.config.policy.precision = layout.precision = "float32";
        } else {
            inspection.report(inaccurate_in_bfloat16("policy.precision"));
        }
    }
    inspection.plan.config["policy"]["precision"] = layout.precision;
}

// The described GPUs replace the configuration's devices. Data that is not here is assumed to have the
// maximum lengths.
void use_target_machine(Inspection& inspection, const Json& document) {
    RunPlan& plan = inspection.plan;
    plan.config["devices"].update({{"type", "cuda"}, {"ranks", "auto"}, {"ids", nullptr}});
    std::erase_if(plan.problems, [&](const Problem& problem) {
        if (problem.key != "data.train" && problem.key != "rewards") return false;
        const Json* configured = find_value(document, problem.key);
        return configured == nullptr || configured->empty();
    });
    for (const char* name : {"train", "eval"}) {
        Json& file = plan.config["data"][name];
        const auto absent = std::find_if(file.begin(), file.end(), [](const std::string& part) {
            std::error_code unreadable;
            return part.starts_with('/') && !fs::exists(dataset_root(part), unreadable);
        });
        if (absent == file.end()) continue;
        inspection.report(
            {fmt::format("data.{}", name),
             fmt::format("{} is not here, so its rows were not checked.", absent->get<std::string>()),
             "Check again on the machine that will train.", kWarning});
        file = nullptr;
    }
    inspection.config = typed_config(plan.config);
}

void add_estimates(Inspection& inspection, const Layout& layout, Preflight& result) {
    Workload& workload = inspection.workload;
    const bool assumes_limits = workload.rows.empty();
    if (workload.policy && assumes_limits)
        workload.rows = lengths_at_limit(inspection.config, workload.policy->info);
    if (workload.policy && !layout.devices.empty()) {
        result.memory = check_memory(inspection, layout);
        result.memory->assumes_limits = assumes_limits;
        result.memory->per_rank_bytes = result.memory->parts.total();
    }
    if (!layout.devices.empty() && !inspection.is_refused("batch"))
        result.batch =
            summarize_batch(inspection.config, layout, workload.rows, inspection.plan.budget.pass_tokens);
    if (workload.policy) result.disk = check_disk(inspection);
}

}  // namespace

Inspection::Inspection(const Json& document, PlannedModels pinned_models, PreflightOptions chosen_options)
    : pinned(std::move(pinned_models)), options(std::move(chosen_options)) {
    ResolvedConfig resolved = resolve_config(document);
    config = typed_config(resolved.document);
    plan = {.config = std::move(resolved.document), .problems = std::move(resolved.problems)};
}

void Inspection::report(Problem problem) {
    const auto is_same = [&](const Problem& known) { return describe(known) == describe(problem); };
    if (std::ranges::none_of(plan.problems, is_same)) plan.problems.push_back(std::move(problem));
}

bool Inspection::is_refused(const std::string& prefix) const {
    return std::ranges::any_of(plan.problems, [&](const Problem& problem) {
        return problem.level != kWarning && problem.key.starts_with(prefix);
    });
}

Preflight preflight(const Json& document, const PlannedModels& pinned, const PreflightOptions& options) {
    Inspection inspection(document, pinned, options);
    if (options.target_machine) use_target_machine(inspection, document);
    if (!options.target_machine) inspection.attempt("", [] { environment_for(libtorch_library()); });
    pin_datasets(inspection);
    const std::string requested_precision = inspection.config.policy.precision;
    Layout layout = check_devices(inspection);
    check_policy(inspection);
    check_reference(inspection);
    check_critic(inspection);
    fit_precision_to_models(inspection, requested_precision, layout);
    check_environment(inspection);
    check_rewards(inspection);
    check_data(inspection);
    check_learning(inspection);
    try_rewards(inspection);
    check_eval_sets(inspection);
    inspection.tool_host.reset();  // its memory would count as used
    Preflight result{.preview = std::move(inspection.preview)};
    add_estimates(inspection, layout, result);
    result.plan = std::move(inspection.plan);
    return result;
}

RunPlan preflight_rewards(const Json& document, const PlannedModels& pinned) {
    Inspection inspection(document, pinned, {.runs_code = true});
    if (std::ranges::any_of(inspection.config.rewards, &RewardSpec::needs_policy, &RewardConfig::spec)) {
        check_policy(inspection);
        inspection.attempt("data.chat.template", [&] { read_own_chat_template(inspection); });
        // The base is loaded in the precision that a run here would use. The run's devices need not exist
        // here.
        std::vector<Problem> ignored;
        Layout layout =
            plan_layout(inspection.config, probe_machine(inspection.config.devices.type != "cpu"), ignored);
        fit_precision_to_models(inspection, std::string(inspection.config.policy.precision), layout);
    }
    check_rewards(inspection);
    if (inspection.config.environment && inspection.config.rewards.empty() &&
        !inspection.is_refused("rewards")) {
        inspection.report({"rewards",
                           "The only reward is the environment's, which scores episodes and not texts.",
                           "Try it with `reins dry-run`, or add a reward."});
    }
    inspection.plan.devices = {"cpu"};
    inspection.plan.threads = probe_machine(false).cores;
    return inspection.plan;
}

}  // namespace reins
