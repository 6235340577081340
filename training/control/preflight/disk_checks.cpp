// The room that a run's checkpoints and samples will take, against what its disk has free.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "control/preflight/inspection.h"
#include "schema/records/status.h"

namespace reins {
namespace {

// A record's bytes, as samples.jsonl spells them.
constexpr double kRecordFrameBytes = 270;
constexpr double kRewardBytes = 25;
constexpr double kFigureBytes = 8.5;
constexpr double kUsualTokenBytes = 4;

struct SampleBytes {
    double fixed = 0;
    double figures = 0;  // of the training samples' tokens, which samples.token_share thins out
};

int64_t as_bytes(double bytes) {
    return static_cast<int64_t>(std::min(bytes, 1e18));
}

// The weights and two moments, in float32.
double one_checkpoint(const Config& config, const Workload& work) {
    const auto weights = [&](const ModelSize& model, const AdapterSize& adapter) {
        const TrainedWeights trained(config.policy, model.info, adapter);
        return trained.matrices + trained.tables;
    };
    return 12 * (weights(*work.policy, work.adapter) +
                 (work.critic ? weights(*work.critic, work.critic_adapter) : 0));
}

double occasions(int steps, int every) {
    return every > 0 ? std::ceil(static_cast<double>(steps) / every) : 1;
}

// Beside those that are kept stand the best one, and the one that is being written.
double checkpoints_at_once(const Config& config, std::optional<int> keep) {
    const double saves = occasions(config.steps, config.checkpoint_every);
    return keep ? std::min(saves, *keep + (config.evaluates() ? 2.0 : 1.0)) : saves;
}

// As if every response reached its limit.
SampleBytes sample_bytes(const Config& config, const Workload& work) {
    const auto rows = static_cast<double>(work.rows.count());
    const double token = work.text_bytes > 0 ? work.text_bytes / (rows * work.rows.mean()) : kUsualTokenBytes;
    const double id = std::log10(work.policy->info.vocabulary) + 1;
    const double frame = kRecordFrameBytes + kRewardBytes * static_cast<double>(config.rewards.size()) +
                         work.column_bytes / rows;
    const std::string& algorithm = config.algorithm.name;
    const auto sample = [&](double records, double tokens, double figures) {
        return SampleBytes{records * frame + tokens * token, tokens * id + figures * kFigureBytes};
    };
    const auto generated = [&](const Lengths& prompts, int64_t tokens) {
        const double passes = config.generation.passes();
        const auto response = static_cast<double>(tokens);
        return sample(passes, passes * prompts.mean() + response, response * (algorithm == "ppo" ? 5 : 4));
    };
    const double learned = work.learned_tokens > 0 ? work.learned_tokens / rows : work.rows.mean();
    const double texts = config.algorithm.learns_from_pairs() ? 2 : 1;
    const SampleBytes trained =
        is_offline(algorithm)
            ? sample(texts, work.rows.mean(), config.algorithm.trains_reward_model() ? 0 : texts * learned)
            : generated(work.rows, generated_tokens(config.generation));
    double evaluation = static_cast<double>(work.held_out_examples) * (trained.fixed + trained.figures);
    for (const Workload::Rollout& set : work.held_out) {
        const SampleBytes one = generated(set.prompts, set.response);
        evaluation += static_cast<double>(set.samples) * (one.fixed + one.figures);
    }
    const double count =
        static_cast<double>(config.steps) * config.batch.prompts * config.batch.samples_per_prompt;
    return {count * trained.fixed + (1 + occasions(config.steps, config.eval_every)) * evaluation,
            count * trained.figures};
}

}  // namespace

DiskFigures check_disk(Inspection& inspection) {
    const Config& config = inspection.config;
    const double one = one_checkpoint(config, inspection.workload);
    const SampleBytes samples = sample_bytes(config, inspection.workload);

    DiskFigures disk{as_bytes(one * checkpoints_at_once(config, config.checkpoint_keep)),
                     as_bytes(samples.fixed + config.token_share * samples.figures)};
    const std::optional<fs::path>& folder = inspection.options.folder;
    if (folder) disk.free_bytes = free_disk_bytes(*folder);
    if (!disk.free_bytes || disk.checkpoints_bytes + disk.samples_bytes <= *disk.free_bytes) return disk;

    const auto free = static_cast<double>(*disk.free_bytes);
    const std::string room =
        fmt::format("the disk of {} has {} free", folder->string(), format_bytes(*disk.free_bytes));
    if (one > free) {
        inspection.report(
            {"--out", fmt::format("One checkpoint takes {}, and {}.", format_bytes(as_bytes(one)), room),
             "Choose a folder on another disk, make room, or train fewer weights with policy.lora."});
        return disk;
    }
    Problem problem{disk.checkpoints_bytes >= disk.samples_bytes ? "checkpoint.keep" : "samples.token_share",
                    fmt::format("Checkpoints will take up to {} and samples up to {}, and {}.",
                                format_bytes(disk.checkpoints_bytes), format_bytes(disk.samples_bytes), room),
                    "Lower checkpoint.keep, samples.token_share or steps, or choose another disk with --out.",
                    kWarning};
    // A tenth stays free, so that the mend still holds when the disk has filled a little.
    const double usable = 0.9 * free;
    const double keep = std::floor((usable - static_cast<double>(disk.samples_bytes)) / one) - 2;
    const double thinned =
        std::floor(100 * (usable - static_cast<double>(disk.checkpoints_bytes) - samples.fixed) /
                   samples.figures) /
        100;
    if (keep >= 1) {
        problem = with_mend(problem, {{"checkpoint.keep", std::min<int64_t>(as_bytes(keep), INT32_MAX)}});
    } else if (thinned >= 0) {
        problem = with_mend(problem, {{"samples.token_share", thinned}});
    }
    inspection.report(std::move(problem));
    return disk;
}

}  // namespace reins
