#include "preflight/preflight.h"

#include <fmt/format.h>

#include <algorithm>

#include "contract/config_file.h"
#include "contract/status.h"
#include "contract/text_template.h"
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

void check_learning(Inspection& inspection) {
    const Config& config = inspection.config;
    const auto& rewards = config.rewards;
    if (!rewards.empty() &&
        std::ranges::all_of(rewards, [](const RewardConfig& r) { return r.weight == 0; })) {
        inspection.report(
            {"rewards", "Every reward has weight 0, so nothing is learned.", "Give one a weight.", kWarning});
    }
    const GenerationConfig& generation = config.generation;
    for (const auto& [key, is_on, off] : {std::tuple{"generation.top_k", generation.top_k > 0, 0},
                                          {"generation.top_p", generation.top_p < 1, 1},
                                          {"generation.min_new_tokens", generation.min_new_tokens > 0, 0}}) {
        if (!is_on || config.algorithm.kl.coef == 0) continue;
        inspection.report(
            {key,
             "Samples then do not follow the policy, so the KL estimate is biased and can turn negative.",
             fmt::format("Set it to {} if the KL stays below 0.", off), kWarning});
    }
    if (config.optimizer.warmup_steps > config.steps) {
        inspection.report({"optimizer.warmup_steps",
                           "The run ends before the learning rate reaches its peak.",
                           fmt::format("Set it below {}.", config.steps), kWarning});
    }
}

bool names_any(const std::string& source, const std::vector<std::string>& wanted) {
    const std::vector<std::string> names = TextTemplate(source).names();
    return std::ranges::find_first_of(names, wanted) != names.end();
}

// Rewards that the policy cannot move, or that outlast the run's patience.
void check_reward_setup(Inspection& inspection) {
    const Config& config = inspection.config;
    const auto& second_pass = config.generation.second_pass;
    if (has_errors(inspection.plan.problems)) return;
    bool reads_second = config.generation.scores(1);
    for (const RewardConfig& reward : config.rewards) {
        const std::string judge = reward.fields.value("template", "{response}");
        reads_second =
            reads_second || reward.type == "python" || names_any(reward.input + judge, {"second_response"});
        const std::vector<std::string> responses = {"response", "first_response", "second_response"};
        const bool is_template = !reward.sees_prompt && reward.input != "response";
        if (reward.weight != 0 &&
            (!names_any(judge, responses) || (is_template && !names_any(reward.input, responses)))) {
            inspection.report({reward.key + (names_any(judge, responses) ? ".input" : ".template"),
                               "It names no response, so the policy cannot change this reward.",
                               "Put {response} in it.", kWarning});
        }
        for (const auto& wanted : reward.when.items()) {
            const std::string templates =
                config.data.prompt_template.value_or("") + (second_pass ? second_pass->prompt_template : "");
            if (!config.data.draw.contains(wanted.key()) || names_any(templates, {wanted.key()})) continue;
            inspection.report(
                {"data.template",
                 fmt::format("The reward {} depends on the drawn \"{}\", which the policy never sees.",
                             reward.name, wanted.key()),
                 fmt::format("Put {{{}}} in this template.", wanted.key()), kWarning});
        }
        if (reward.fields.value("timeout_seconds", 0.0) >= config.health.abort_seconds) {
            inspection.report({reward.key + ".timeout_seconds",
                               "A call that hangs would end the run as a stall before it times out.",
                               "Raise health.abort_seconds above it.", kWarning});
        }
    }
    if (second_pass && second_pass->trained[1] && !reads_second) {
        inspection.report({"generation.second_pass.train",
                           "The second pass is trained, but no reward reads it.",
                           "Score it too, or train only the first.", kWarning});
    }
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
    check_rewards(inspection);
    check_data(inspection);
    check_learning(inspection);
    check_reward_setup(inspection);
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
