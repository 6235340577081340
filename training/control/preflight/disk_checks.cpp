// Compares the size of a run's checkpoints and samples with the free disk space.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "control/preflight/inspection.h"
#include "schema/records/status.h"

namespace reins {
namespace {

// The bytes of a record's parts in samples.jsonl.
constexpr double kRecordFrameBytes = 270;
constexpr double kRewardBytes = 25;
constexpr double kNumberBytes = 8.5;
constexpr double kTypicalTokenBytes = 4;

struct SampleBytes {
    double fixed = 0;
    double per_token = 0;  // the training samples' per-token values, which samples.token_share subsamples
};

int64_t as_bytes(double bytes) {
    return static_cast<int64_t>(std::min(bytes, 1e18));
}

// The weights and two moments, in float32.
double checkpoint_size(const Config& config, const Workload& work) {
    const auto weights = [&](const ModelSize& model, const AdapterSize& adapter) {
        const TrainedWeights trained(config.policy, model.info, adapter);
        return trained.matrices + trained.tables;
    };
    return 12 * (weights(*work.policy, work.adapter) +
                 (work.critic ? weights(*work.critic, work.critic_adapter) : 0));
}

double occurrences(int steps, int every) {
    return every > 0 ? std::ceil(static_cast<double>(steps) / every) : 1;
}

// Besides the kept checkpoints there are the best one and the one being written.
double checkpoints_at_once(const Config& config, std::optional<int> keep) {
    const double saves = occurrences(config.steps, config.checkpoint_every);
    return keep ? std::min(saves, *keep + (config.evaluates() ? 2.0 : 1.0)) : saves;
}

// Assumes that every response reaches its length limit.
SampleBytes sample_bytes(const Config& config, const Workload& work) {
    const auto rows = static_cast<double>(work.rows.count());
    const double token =
        work.text_bytes > 0 ? work.text_bytes / (rows * work.rows.mean()) : kTypicalTokenBytes;
    const double id = std::log10(work.policy->info.vocab_size) + 1;
    const double frame = kRecordFrameBytes + kRewardBytes * static_cast<double>(config.rewards.size()) +
                         work.column_bytes / rows;
    const AlgorithmSpec& algorithm = config.algorithm.spec();
    const auto sample = [&](double records, double tokens, double per_token) {
        return SampleBytes{records * frame + tokens * token, tokens * id + per_token * kNumberBytes};
    };
    const auto generated = [&](const Lengths& prompts, int64_t tokens) {
        const double passes = config.generation.passes();
        const auto response = static_cast<double>(tokens);
        return sample(passes, passes * prompts.mean() + response,
                      response * (algorithm.has_value_function ? 5 : 4));
    };
    const double learned = work.learned_tokens > 0 ? work.learned_tokens / rows : work.rows.mean();
    const double texts = algorithm.reads_pairs() ? 2 : 1;
    const SampleBytes trained =
        algorithm.is_offline()
            ? sample(texts, work.rows.mean(), algorithm.trains_reward_model ? 0 : texts * learned)
            : generated(work.rows, generated_tokens(config.generation));
    double evaluation = static_cast<double>(work.eval_examples) * (trained.fixed + trained.per_token);
    for (const Workload::Rollout& set : work.eval_rollouts) {
        const SampleBytes one = generated(set.prompts, set.response);
        evaluation += static_cast<double>(set.samples) * (one.fixed + one.per_token);
    }
    const double count =
        static_cast<double>(config.steps) * config.batch.prompts * config.batch.samples_per_prompt;
    return {count * trained.fixed + (1 + occurrences(config.steps, config.eval_every)) * evaluation,
            count * trained.per_token};
}

}  // namespace

DiskEstimate check_disk(Inspection& inspection) {
    const Config& config = inspection.config;
    const double one = checkpoint_size(config, inspection.workload);
    const SampleBytes samples = sample_bytes(config, inspection.workload);

    DiskEstimate disk{as_bytes(one * checkpoints_at_once(config, config.checkpoint_keep)),
                      as_bytes(samples.fixed + config.token_share * samples.per_token)};
    const std::optional<fs::path>& folder = inspection.options.folder;
    if (folder) disk.free_bytes = free_disk_bytes(*folder);
    if (!disk.free_bytes || disk.checkpoints_bytes + disk.samples_bytes <= *disk.free_bytes) return disk;

    const auto free = static_cast<double>(*disk.free_bytes);
    const std::string free_text =
        fmt::format("the disk of {} has {} free", folder->string(), format_bytes(*disk.free_bytes));
    if (one > free) {
        inspection.report(
            {"--out", fmt::format("One checkpoint takes {}, and {}.", format_bytes(as_bytes(one)), free_text),
             "Choose a folder on another disk, free some space, or train fewer weights with policy.lora."});
        return disk;
    }
    Problem problem{
        disk.checkpoints_bytes >= disk.samples_bytes ? "checkpoint.keep" : "samples.token_share",
        fmt::format("Checkpoints will take up to {} and samples up to {}, and {}.",
                    format_bytes(disk.checkpoints_bytes), format_bytes(disk.samples_bytes), free_text),
        "Lower checkpoint.keep, samples.token_share or steps, or choose another disk with --out.", kWarning};
    // A tenth stays free, so that the suggested fix still works when the disk has filled a little.
    const double usable = 0.9 * free;
    const double keep = std::floor((usable - static_cast<double>(disk.samples_bytes)) / one) - 2;
    const double token_share =
        std::floor(100 * (usable - static_cast<double>(disk.checkpoints_bytes) - samples.fixed) /
                   samples.per_token) /
        100;
    if (keep >= 1) {
        problem = with_fix(problem, {{"checkpoint.keep", std::min<int64_t>(as_bytes(keep), INT32_MAX)}});
    } else if (token_share >= 0) {
        problem = with_fix(problem, {{"samples.token_share", token_share}});
    }
    inspection.report(std::move(problem));
    return disk;
}

}  // namespace reins
