#include "schema/messages/rank_messages.h"

#include "base/binary.h"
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
    if (phase == "generate" || phase == "tools" || phase == "evaluate")
        return "Lower generation.cache_tokens, generation.max_new_tokens or batch.micro. With full sharding, "
               "set devices.gather to layer.";
    return "Lower batch.micro.";
}

SampleBatch merged_samples(const std::vector<Report>& reports) {
    SampleBatch all;
    for (size_t batch = 0; batch < reports.front().samples.size(); ++batch) {
        for (const Report& report : reports) all.append(report.samples.at(batch));
    }
    return all;
}

REINS_JSON_FIELDS(Launch, config, run, model_folders, checkpoint, rendezvous, rank, ranks, threads, device,
                  created, budget, local_ranks, replays)
REINS_JSON_FIELDS(RankCommand, action, step, changes, in_background, replay)
REINS_JSON_FIELDS(WeightStats, weight_bytes, nf4_bytes, offloaded_bytes, trained_parameters)

REINS_BINARY_FIELDS(GpuHealth, use_percent, celsius, watts, memory_total_bytes)
REINS_BINARY_FIELDS(PhaseSpan, phase, start, seconds, waited, tool)
REINS_BINARY_FIELDS(Heartbeat, phase, collective, collectives_enqueued, collectives_completed, progress,
                    tokens_per_second, memory_bytes, peak_memory_bytes, reward, gpu, timeline, tool)
REINS_BINARY_FIELDS(StepMetrics::Entry, name, value, is_count)
REINS_BINARY_FIELDS(SampleSummary, step, is_train, set, group, pass, response, reward, rewards)
REINS_BINARY_FIELDS(SampleBatch, lines, summaries)
REINS_BINARY_FIELDS(WeightStats, weight_bytes, nf4_bytes, offloaded_bytes, trained_parameters)
REINS_BINARY_FIELDS(LaunchDetails, libtorch_version, nccl_version, kernels, weights)
REINS_BINARY_FIELDS(StepWork, seconds, tokens, scored)
REINS_BINARY_FIELDS(Report, metrics, samples, warnings, details, reward_error, work, explanation)
REINS_BINARY_FIELDS(RankFailure, kind, phase, text, outlier_rank)
REINS_BINARY_FIELDS(RankStalled, stack)
REINS_BINARY_FIELDS(CheckpointShard, file, bytes, sha256, shapes, state)
REINS_BINARY_FIELDS(Crash, signal, stack)

std::string encode_rank_message(const RankMessage& message) {
    return to_binary(message);
}

RankMessage decode_rank_message(std::string_view frame) {
    return from_binary<RankMessage>(frame);
}

}  // namespace reins
