#include "engine/trainer/step/example_batch.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include "engine/algorithms/offline.h"
#include "engine/trainer/step/token_share.h"
#include "schema/records/records.h"

#include <numeric>

namespace reins {
namespace {

using ExampleSpan = std::span<const Example* const>;

// One micro-batch's outputs, with its texts concatenated. Those that the algorithm does not use are
// undefined.
struct MicroBatchOutputs {
    at::Tensor logprobs;            // [learned tokens]
    at::Tensor reference_logprobs;  // [learned tokens]
    at::Tensor rewards;             // [pairs, 2]
};

at::Tensor learned_logprobs(const Model& model, ExampleSpan examples) {
    return score_responses(model, nullptr, TargetTokens(trajectories_of(examples)), 1.0).logprobs;
}

Loss pair_loss(ExampleSpan pairs, int64_t batch_pairs, const Model& model, const AlgorithmConfig& config,
               MicroBatchOutputs& output) {
    const at::Device device = model.placement.device;
    std::vector<int64_t> lengths;
    std::vector<double> margins;
    for (const Example* pair : pairs) {
        for (const ExampleText& text : pair->texts) lengths.push_back(text.trajectory.loss_tokens());
        margins.push_back(config.spec().trains_reward_model ? pair->margin : 0);
    }
    if (config.spec().trains_reward_model) {
        output.rewards = classify_texts(model, trajectories_of(pairs)).view({-1, 2});
    } else {
        output.logprobs = learned_logprobs(model, pairs);
        output.rewards =
            dpo_rewards(output.logprobs, output.reference_logprobs, index_tensor(lengths, device), config);
    }
    return preference_loss(output.rewards, upload(at::tensor(margins, at::kFloat), device), batch_pairs,
                           config);
}

TokenLists example_tokens(const Trajectory& text, std::span<const float> logprobs,
                          std::span<const float> reference) {
    return {.ids = text.loss_mask.empty() ? text.response : text.targets(),
            .logprob = std::vector(logprobs.begin(), logprobs.end()),
            .ref_logprob = std::vector(reference.begin(), reference.end()),
            .prompt_ids = text.prompt};
}

int64_t counted_text_tokens(const Trajectory& text) {
    return text.loss_mask.empty() ? text.length() : text.loss_tokens();
}

void add_example_records(ExampleSpan examples, const MicroBatchOutputs& output, const BatchKey& batch_key,
                         int first_group, int rank, const Config& config,
                         std::vector<SampleRecord>& records) {
    const auto on_host = [](const at::Tensor& tensor) {
        return tensor.defined() ? to_floats(tensor.detach().flatten()) : std::vector<float>();
    };
    const std::vector<float> logprobs = on_host(output.logprobs);
    const std::vector<float> references = on_host(output.reference_logprobs);
    const std::vector<float> rewards = on_host(output.rewards);
    size_t start = 0;
    for (size_t i = 0; i < examples.size(); ++i) {
        const Example& example = *examples[i];
        const int group = first_group + static_cast<int>(i);
        for (size_t side = 0; side < example.texts.size(); ++side) {
            const ExampleText& text = example.texts[side];
            const size_t count = text.trajectory.loss_tokens();
            const auto text_logprobs = std::span(logprobs).subspan(start, count);
            const auto reference =
                references.empty() ? std::span<const float>() : std::span(references).subspan(start, count);
            start += count;
            const char* role = rewards.empty() ? "given" : side == 0 ? "chosen" : "rejected";
            SampleRecord record{.id = batch_key.id(group) + "-" + role,
                                .step = batch_key.step,
                                .split = batch_key.split_name(),
                                .rank = rank,
                                .row = example.index,
                                .group = group,
                                .columns = example.columns,
                                .prompt = example.prompt,
                                .response = text.response,
                                .finish = "given",
                                .set = batch_key.set};
            record.length = counted_text_tokens(text.trajectory);
            if (keeps_token_stats(record, config))
                record.tokens = example_tokens(text.trajectory, text_logprobs, reference);
            if (rewards.empty()) {
                record.columns["loss"] =
                    number_to_json(-std::accumulate(text_logprobs.begin(), text_logprobs.end(), 0.0) /
                                   static_cast<double>(count));
            } else {
                record.reward = rewards[2 * i + side];
                record.columns[kPreferenceColumn] = role;
                record.columns[kMarginColumn] = number_to_json(rewards[2 * i] - rewards[2 * i + 1]);
            }
            records.push_back(std::move(record));
        }
    }
}

}  // namespace

int64_t counted_tokens(const Example& example) {
    int64_t tokens = 0;
    for (const ExampleText& text : example.texts) tokens += counted_text_tokens(text.trajectory);
    return tokens;
}

ExampleResult run_examples(const ExampleBatch& batch, const Config& config, RankModels& models,
                           Collectives& collectives,
                           const std::function<void(const Loss&, bool is_last)>& on_loss) {
    std::vector<int64_t> all_lengths;
    for (const Example* example : batch.examples) {
        int64_t& length = all_lengths.emplace_back();
        for (const ExampleText& text : example->texts) length += text.trajectory.length();
    }
    const IndexRange slice = collectives.balanced_slice(all_lengths);
    const ExampleSpan local_examples = batch.examples.subspan(slice.begin, slice.size());
    const std::vector lengths(all_lengths.begin() + slice.begin, all_lengths.begin() + slice.end);
    ExampleResult result;
    for (const Example* example : local_examples) result.own_tokens += counted_tokens(*example);
    int64_t batch_tokens = 0;
    for (const Example* example : batch.examples) batch_tokens += counted_tokens(*example);
    const std::vector<Segment> micro_batches =
        split_micro_batches(lengths, config.batch.micro, models.policy.placement.micro_batch_tokens());

    // The reference runs the same micro-batches as the policy, so equal weights give margins of exactly 0 in
    // any precision.
    std::vector<MicroBatchOutputs> outputs(micro_batches.size());
    if (models.reference) {
        const c10::NoGradGuard no_grad;
        const Offload::OnDeviceGuard visit(models.offloaded_reference);
        for (size_t i = 0; i < micro_batches.size(); ++i)
            outputs[i].reference_logprobs = learned_logprobs(
                *models.reference, local_examples.subspan(micro_batches[i].start, micro_batches[i].length));
        models.lockstep->finish();
    }

    for (size_t i = 0; i < micro_batches.size(); ++i) {
        const ExampleSpan examples = local_examples.subspan(micro_batches[i].start, micro_batches[i].length);
        MicroBatchOutputs& output = outputs[i];
        if (config.algorithm.spec().reads_pairs()) {
            on_loss(pair_loss(examples, std::ssize(batch.examples), models.policy, config.algorithm, output),
                    i + 1 == micro_batches.size());
        } else {
            output.logprobs = learned_logprobs(models.policy, examples);
            on_loss(sft_loss(output.logprobs, batch_tokens), i + 1 == micro_batches.size());
        }
        // Even after backward(), the autograd graph would keep the micro-batch's layout on the device.
        for (at::Tensor* kept : {&output.logprobs, &output.rewards})
            *kept = kept->defined() ? kept->detach() : *kept;
    }
    // Records are built last, so that the GPU does not wait for the host between micro-batches.
    for (size_t i = 0; i < micro_batches.size(); ++i) {
        const auto first_group = static_cast<int>(batch.first_group + slice.begin + micro_batches[i].start);
        add_example_records(local_examples.subspan(micro_batches[i].start, micro_batches[i].length),
                            outputs[i], batch.batch_key, first_group, collectives.rank(), config,
                            result.records);
    }
    return result;
}

}  // namespace reins
