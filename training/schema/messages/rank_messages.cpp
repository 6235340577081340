#include "schema/messages/rank_messages.h"

#include "base/json/json_fields.h"
#include "schema/run/run_plan.h"

namespace reins {

Launch launch_of(const RunPlan& plan) {
    return {.config = plan.config, .threads = plan.threads, .budget = plan.budget};
}

std::string memory_advice(const std::string& phase) {
    if (phase == "load" || phase == "checkpoint" || phase == "idle")
        return "Use more ranks with devices.sharding full, or set policy.lora and policy.quantization.";
    if (phase == "update") return "Lower batch.micro, or set policy.gradient_checkpointing.";
    if (phase == "generate" || phase == "evaluate")
        return "Lower generation.cache_tokens, generation.max_new_tokens or batch.micro. With full sharding, "
               "set devices.gather to layer.";
    return "Lower batch.micro.";
}

Json rank_message(const char* type, Json body) {
    return {{"type", type}, {"body", std::move(body)}};
}

REINS_JSON_FIELDS(TokenBudget, cache_tokens, pass_tokens)
REINS_JSON_FIELDS(Launch, config, run, model_folders, checkpoint, rendezvous, rank, ranks, threads, device,
                  created, budget, local_ranks)
REINS_JSON_FIELDS(RankCommand, action, step, changes, in_background)
REINS_JSON_FIELDS(StepWork, seconds, tokens, scored)
REINS_JSON_FIELDS(Report, metrics, samples, warnings, details, reward_error, work)
REINS_JSON_FIELDS(RankFailure, kind, phase, text, outlier_rank)

}  // namespace reins
