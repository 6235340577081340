#include "engine/trainer/replay/recorded_batch.h"

#include "base/problem.h"
#include "engine/trainer/step/advantages.h"
#include "engine/trainer/step/logprobs.h"
#include "engine/trainer/step/rollout.h"
#include "engine/trainer/step/scoring.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

void check_tokens(const RecordedSample& record, const ModelInfo& info) {
    const auto are_valid = [&](const Tokens& tokens) {
        return !tokens.empty() &&
               std::ranges::all_of(tokens, [&](TokenId id) { return id >= 0 && id < info.vocab_size; });
    };
    // An episode can fail before the policy's first turn.
    if (record.ids.empty() && record.mask.empty() && std::isnan(record.reward)) return;
    if (record.mask.size() != record.ids.size() || std::ranges::count(record.mask, 1) == 0 ||
        !std::ranges::all_of(record.mask, [](int32_t flag) { return flag == 0 || flag == 1; })) {
        throw InputError("", c10::str("The mask of the sample ", record.id, " does not fit its tokens."),
                         "Restore samples.jsonl.");
    }
    if (are_valid(record.prompt_ids) && are_valid(record.ids) &&
        std::ssize(record.prompt_ids) + std::ssize(record.ids) - 1 <= info.max_positions)
        return;
    throw InputError("", c10::str("The tokens of the sample ", record.id, " do not fit the run's model."),
                     "Restore samples.jsonl.");
}

// Dynamic sampling recorded its rounds one after the other.
std::vector<Experience> with_replaced_groups(std::vector<Experience> recorded, const Config& config) {
    const size_t group_size =
        static_cast<size_t>(config.batch.samples_per_prompt) * config.generation.passes();
    std::vector<Experience> samples;
    for (size_t groups = config.batch.prompts; samples.size() < recorded.size();) {
        const size_t left = recorded.size() - samples.size();
        std::ranges::move(std::span(recorded).subspan(
                              samples.size(), groups > 0 ? std::min(left, groups * group_size) : left),
                          std::back_inserter(samples));
        if (samples.size() < recorded.size()) groups = replace_zero_variance_groups(samples, config);
    }
    return samples;
}

}  // namespace

std::vector<Experience> recorded_experiences(const std::vector<RecordedSample>& records, int step,
                                             const Config& config, RankModels& models,
                                             Collectives& collectives) {
    for (const RecordedSample& record : records) check_tokens(record, models.policy.info);
    heartbeat::enter_phase("reference");
    const int passes = config.generation.passes();
    const int group_size = config.batch.samples_per_prompt;
    const IndexRange slice =
        generated_slice(std::ssize(records) / passes / group_size, group_size, config, collectives);
    Experiences own;
    for (int64_t index = slice.begin; index < slice.end; ++index) {
        for (int pass = 0; pass < passes; ++pass) {
            const RecordedSample& record = records[index * passes + pass];
            own.samples.push_back(
                {{.prompt = record.prompt_ids,
                  .response = record.ids,
                  .loss_mask = std::vector<bool>(record.mask.begin(), record.mask.end())},
                 {.truncated = record.truncated,
                  .trained = config.generation.trains(pass),
                  .group = static_cast<int>(index / group_size),
                  .pass = pass,
                  .max_new_tokens = response_limit({Split::Train, step}, index, pass, config)}});
            if (config.generation.scores(pass))
                own.scores[index * passes + pass] = {record.reward, record.rewards};
        }
    }
    {
        const Offload::OnDeviceGuard visit(models.offloaded_reference);
        add_logprobs(own.samples, config, models, models.critic.has_value());
        models.lockstep->finish();
    }
    for (Experience& sample : own.samples) sample.sampler_logprobs = sample.logprobs;
    Experiences all = merge_serialized(collectives.all_gather(serialize(own), "samples"));
    assign_scores(all, config.generation);
    return with_replaced_groups(std::move(all.samples), config);
}

std::vector<const Example*> recorded_examples(const std::vector<RecordedSample>& records,
                                              const std::vector<Example>& examples, const Config& config) {
    const size_t sides = config.algorithm.spec().reads_pairs() ? 2 : 1;
    std::vector<const Example*> rows;
    for (size_t i = 0; i < records.size(); ++i) {
        const RecordedSample& record = records[i];
        const auto found = std::ranges::lower_bound(examples, record.row, {}, &Example::index);
        if (found == examples.end() || found->index != record.row || found->prompt != record.prompt ||
            found->texts.at(i % sides).response != record.response) {
            throw InputError("data.train",
                             c10::str("Row ", record.row, " of ", config.data.train.name(),
                                      " is not the text that the sample ", record.id, " recorded."),
                             "Restore the data, or name a copy of it with --set data.train=FILE.");
        }
        if (i % sides == 0) rows.push_back(&*found);
    }
    return rows;
}

}  // namespace reins
