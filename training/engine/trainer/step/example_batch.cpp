#include "engine/trainer/step/example_batch.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include "engine/algorithms/offline.h"
#include "engine/trainer/step/experience.h"
#include "engine/trainer/step/token_share.h"
#include "schema/records/records.h"

namespace reins {
namespace {

using ExampleSpan = std::span<const Example* const>;

// What one pass has found, for its texts end to end. What the algorithm lacks is undefined.
struct Findings {
    at::Tensor logprobs;            // [learned tokens]
    at::Tensor reference_logprobs;  // [learned tokens]
    at::Tensor rewards;             // [pairs, 2]
};

at::Tensor learned_logprobs(const Model& model, ExampleSpan examples) {
    Predictions predictions;
    for (const Example* example : examples) {
        for (const ExampleText& text : example->texts) predictions.add(text.tokens, text.learned);
    }
    return score_responses(model, nullptr, predictions, 1.0).logprobs;
}

at::Tensor pair_scores(const Model& model, ExampleSpan pairs) {
    std::vector<Tokens> sequences;
    for (const Example* pair : pairs) {
        for (const ExampleText& text : pair->texts) sequences.push_back(text.tokens);
    }
    const Packed packed = pack(sequences, model.placement.device);
    return model.classify(model.hidden_states(packed), packed.segments).view({-1, 2});
}

Loss pair_loss(ExampleSpan pairs, int64_t batch_pairs, const Model& model, const AlgorithmConfig& config,
               Findings& found) {
    const at::Device device = model.placement.device;
    std::vector<int64_t> lengths;
    std::vector<double> margins;
    for (const Example* pair : pairs) {
        for (const ExampleText& text : pair->texts) lengths.push_back(std::ranges::count(text.learned, true));
        margins.push_back(config.trains_reward_model() ? pair->margin : 0);
    }
    if (config.trains_reward_model()) {
        found.rewards = pair_scores(model, pairs);
    } else {
        found.logprobs = learned_logprobs(model, pairs);
        found.rewards =
            dpo_rewards(found.logprobs, found.reference_logprobs, index_tensor(lengths, device), config);
    }
    return preference_loss(found.rewards, upload(at::tensor(margins, at::kFloat), device), batch_pairs,
                           config);
}

Json example_tokens(const ExampleText& text, std::span<const float> logprobs,
                    std::span<const float> reference) {
    Tokens ids;
    Tokens prompt;
    for (size_t at = 0; at < text.tokens.size(); ++at) {
        if (text.learned.empty() || text.learned[at]) ids.push_back(text.tokens[at]);
        if (ids.empty()) prompt.push_back(text.tokens[at]);
    }
    return {{"ids", ids},
            {"logprob", rounded_figures(logprobs)},
            {"ref_logprob", rounded_figures(reference)},
            {"prompt_ids", prompt}};
}

std::string example_records(ExampleSpan examples, const Findings& found, const Occasion& occasion,
                            int first_group, int rank, const Config& config) {
    const auto on_host = [](const at::Tensor& tensor) {
        return tensor.defined() ? to_floats(tensor.detach().flatten()) : std::vector<float>();
    };
    const std::vector<float> logprobs = on_host(found.logprobs);
    const std::vector<float> references = on_host(found.reference_logprobs);
    const std::vector<float> rewards = on_host(found.rewards);
    std::string lines;
    size_t start = 0;
    for (size_t i = 0; i < examples.size(); ++i) {
        const Example& example = *examples[i];
        const int group = first_group + static_cast<int>(i);
        for (size_t side = 0; side < example.texts.size(); ++side) {
            const ExampleText& text = example.texts[side];
            const size_t count = std::ranges::count(text.learned, true);
            const auto own = std::span(logprobs).subspan(start, count);
            const auto reference =
                references.empty() ? std::span<const float>() : std::span(references).subspan(start, count);
            start += count;
            const char* role = rewards.empty() ? "given" : side == 0 ? "chosen" : "rejected";
            SampleRecord record{.id = occasion.id(group) + "-" + role,
                                .step = occasion.step,
                                .split = occasion.split_name(),
                                .rank = rank,
                                .row = example.index,
                                .group = group,
                                .columns = example.columns,
                                .prompt = example.prompt,
                                .response = text.response,
                                .finish = "given",
                                .set = occasion.set};
            record.length = text.learned.empty() ? text.tokens.size() : count;
            record.tokens =
                keeps_token_figures(record, config) ? example_tokens(text, own, reference) : Json();
            if (rewards.empty()) {
                record.columns["loss"] = number_to_json(-std::accumulate(own.begin(), own.end(), 0.0) /
                                                        static_cast<double>(count));
            } else {
                record.reward = rewards[2 * i + side];
                record.columns[kPreferenceColumn] = role;
                record.columns[kMarginColumn] = number_to_json(rewards[2 * i] - rewards[2 * i + 1]);
            }
            lines += to_line(to_json(record));
        }
    }
    return lines;
}

}  // namespace

int64_t counted_tokens(const Example& example) {
    int64_t tokens = 0;
    for (const ExampleText& text : example.texts)
        tokens += text.learned.empty() ? std::ssize(text.tokens) : std::ranges::count(text.learned, true);
    return tokens;
}

ExampleResult run_examples(const ExampleBatch& batch, const Config& config, Actors& actors,
                           Collectives& collectives,
                           const std::function<void(const Loss&, bool is_last)>& take) {
    std::vector<int64_t> all_lengths;
    for (const Example* example : batch.examples) {
        int64_t& length = all_lengths.emplace_back();
        for (const ExampleText& text : example->texts) length += std::ssize(text.tokens);
    }
    const Share share = collectives.balanced_share(all_lengths);
    const ExampleSpan mine = batch.examples.subspan(share.begin, share.size());
    const std::vector lengths(all_lengths.begin() + share.begin, all_lengths.begin() + share.end);
    ExampleResult result;
    for (const Example* example : mine) result.own_tokens += counted_tokens(*example);
    int64_t batch_tokens = 0;
    for (const Example* example : batch.examples) batch_tokens += counted_tokens(*example);
    const std::vector<Segment> passes =
        forward_passes(lengths, config.batch.micro, actors.policy.placement.pass_tokens());

    // The reference gets the policy's passes, so equal weights give margins of exactly 0 in any precision.
    std::vector<Findings> findings(passes.size());
    if (actors.reference) {
        const c10::NoGradGuard no_gradient;
        const Offload::Visit visit(actors.offloaded_reference);
        for (size_t i = 0; i < passes.size(); ++i)
            findings[i].reference_logprobs =
                learned_logprobs(*actors.reference, mine.subspan(passes[i].start, passes[i].length));
        actors.lockstep->finish();
    }

    for (size_t i = 0; i < passes.size(); ++i) {
        const ExampleSpan examples = mine.subspan(passes[i].start, passes[i].length);
        Findings& found = findings[i];
        if (config.algorithm.learns_from_pairs()) {
            take(pair_loss(examples, std::ssize(batch.examples), actors.policy, config.algorithm, found),
                 i + 1 == passes.size());
        } else {
            found.logprobs = learned_logprobs(actors.policy, examples);
            take(sft_loss(found.logprobs, batch_tokens), i + 1 == passes.size());
        }
        // Even an emptied autograd graph would keep a pass's layout on the device.
        for (at::Tensor* kept : {&found.logprobs, &found.rewards})
            *kept = kept->defined() ? kept->detach() : *kept;
    }
    // Only now, so that a GPU does not wait for the host between passes.
    for (size_t i = 0; i < passes.size(); ++i) {
        const auto first_group = static_cast<int>(batch.first_group + share.begin + passes[i].start);
        result.records += example_records(mine.subspan(passes[i].start, passes[i].length), findings[i],
                                          batch.occasion, first_group, collectives.rank(), config);
    }
    return result;
}

}  // namespace reins
