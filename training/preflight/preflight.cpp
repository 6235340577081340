#include "preflight/preflight.h"

#include <fmt/format.h>

#include <algorithm>

#include "contract/config_file.h"
#include "contract/status.h"
#include "preflight/inspection.h"

namespace reins {
namespace {

Layout check_devices(Inspection& inspection) {
    RunPlan& plan = inspection.plan;
    Layout layout =
        lay_out(inspection.config, probe_machine(inspection.config.devices.type != "cpu"), plan.problems);
    plan.devices = layout.devices;
    plan.threads = layout.threads;
    plan.config["devices"]["type"] = layout.type;
    plan.config["devices"]["ranks"] = std::max<size_t>(1, layout.devices.size());
    plan.config["policy"]["precision"] = layout.precision;
    return layout;
}

int64_t check_memory(Inspection& inspection, const Layout& layout) {
    if (!inspection.policy || layout.devices.empty()) return 0;
    const ModelInfo& policy = inspection.policy->info;
    DevicesConfig& devices = inspection.config.devices;
    int64_t needed = estimate_rank_memory(inspection.config, layout, policy, inspection.needs);
    if (Json& gather = inspection.plan.config["devices"]["gather"];
        gather == "auto" && devices.sharding == Sharding::Full) {
        devices.gathers_by_layer = needed > layout.memory_bytes;
        gather = devices.gathers_by_layer ? "layer" : "rollout";
        needed = estimate_rank_memory(inspection.config, layout, policy, inspection.needs);
    }
    if (needed > layout.memory_bytes) {
        inspection.report(
            {"batch.micro",
             fmt::format("A rank needs about {}, and can have {}.", format_bytes(needed),
                         format_bytes(layout.memory_bytes)),
             "Lower batch.micro, or on the CPU devices.ranks. Or set devices.sharding, policy.lora, "
             "policy.gradient_checkpointing or policy.quantization.",
             kWarning});
    }
    return needed;
}

}  // namespace

Inspection::Inspection(const Json& document, PlannedModels pinned_models) : pinned(std::move(pinned_models)) {
    ResolvedConfig resolved = resolve_config(document);
    config = typed_config(resolved.document);
    plan = {.config = std::move(resolved.document), .problems = std::move(resolved.problems)};
}

bool Inspection::is_refused(const std::string& prefix) const {
    return std::ranges::any_of(plan.problems, [&](const Problem& problem) {
        return problem.level != kWarning && problem.key.starts_with(prefix);
    });
}

Preflight preflight(const Json& document, const PlannedModels& pinned) {
    Inspection inspection(document, pinned);
    const Layout layout = check_devices(inspection);
    check_policy(inspection);
    check_critic(inspection);
    check_rewards(inspection);
    check_data(inspection);
    check_learning(inspection);
    check_eval_sets(inspection);
    const int64_t memory = check_memory(inspection, layout);
    return {inspection.plan, memory};
}

RunPlan preflight_rewards(const Json& document, const PlannedModels& pinned) {
    Inspection inspection(document, pinned);
    // An adapter needs the policy's base, and a Python function its tokenizer.
    if (std::ranges::any_of(inspection.config.rewards, [](const RewardConfig& reward) {
            return reward.type == "adapter" || reward.type == "python";
        })) {
        check_policy(inspection);
        // The base is held in the precision that a run here would take. Its devices need not be here.
        std::vector<Problem> ignored;
        inspection.plan.config["policy"]["precision"] =
            lay_out(inspection.config, probe_machine(inspection.config.devices.type != "cpu"), ignored)
                .precision;
    }
    check_rewards(inspection);
    inspection.plan.devices = {"cpu"};
    inspection.plan.threads = probe_machine(false).cores;
    return inspection.plan;
}

}  // namespace reins
