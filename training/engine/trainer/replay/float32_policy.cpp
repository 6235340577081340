#include "engine/trainer/replay/float32_policy.h"

#include <ATen/ATen.h>
#include <c10/core/GradMode.h>

#include "base/binary.h"
#include "engine/trainer/optimizer.h"

namespace reins {
namespace {

// The tokens of `text` that a forward pass computes once, for it and for the text before it.
int64_t shared_prompt_length(const ExampleText& text, const ExampleText& previous) {
    const auto prompt = [](const ExampleText& of) {
        return std::span(of.tokens).first(std::find(of.loss_mask.begin(), of.loss_mask.end(), true) -
                                          of.loss_mask.begin());
    };
    return std::ranges::equal(prompt(text), prompt(previous)) ? std::ssize(prompt(text)) : 0;
}

// Logprobs or scores, and then values.
using OutputLists = std::array<std::vector<float>, 2>;

void append_outputs(const RankModels& models, std::span<const ExampleText> texts, const Config& config,
                    OutputLists& lists) {
    const auto append = [&](size_t list, const at::Tensor& values) {
        if (values.defined())
            std::ranges::copy(to_floats(values.flatten()), std::back_inserter(lists.at(list)));
    };
    const Model& policy = models.policy;
    if (config.algorithm.spec().trains_reward_model) {
        std::vector<Tokens> sequences(texts.size());
        std::ranges::transform(texts, sequences.begin(), &ExampleText::tokens);
        const PackedBatch packed = pack(sequences, policy.placement.device);
        return append(0, policy.classify(policy.hidden_states(packed), packed.segments));
    }
    TargetTokens targets;
    for (const ExampleText& text : texts) targets.add(text.tokens, text.loss_mask);
    const ResponseScores scores =
        score_responses(policy, models.values(), targets,
                        config.algorithm.spec().is_online() ? config.generation.temperature : 1.0);
    append(0, scores.logprobs);
    append(1, models.critic ? models.critic->score_tokens(targets.hidden_states(*models.critic))
                            : scores.values);
}

}  // namespace

Float32Policy::Float32Policy(const RankModels& trained, const Launch& launch, const Config& config,
                             Collectives& collectives)
    : collectives_(collectives),
      copy_(load_float32_copy(trained, launch, config, collectives)),
      sources_(trained.trained_parameters()),
      copies_(copy_.trained_parameters()) {}

at::Tensor Float32Policy::outputs(std::span<const ExampleText> texts, const Config& config) {
    const c10::NoGradGuard no_grad;
    for (size_t i = 0; i < sources_.size(); ++i) copies_[i]->master.copy_(sources_[i]->master);
    return forward(texts, config);
}

at::Tensor Float32Policy::outputs_along(const Gradients& gradients, double distance,
                                        std::span<const ExampleText> texts, const Config& config) {
    const c10::NoGradGuard no_grad;
    for (size_t i = 0; i < sources_.size(); ++i)
        at::add_out(copies_[i]->master, sources_[i]->master, gradients.of(*sources_[i]), distance);
    return forward(texts, config);
}

// A frozen head is shared with the trained policy, and caches its matrix in the precision of its last user.
void Float32Policy::drop_head_matrices() const {
    for (const auto& parameter : copy_.policy.parameters()) parameter->head_matrix.reset();
}

at::Tensor Float32Policy::forward(std::span<const ExampleText> texts, const Config& config) {
    const Placement& placement = copy_.policy.placement;
    gather_weights(copies_, placement.partition.sharding, collectives_);
    std::vector<int64_t> lengths(texts.size());
    std::vector<int64_t> shared(texts.size());
    std::vector<int64_t> costs(texts.size());
    for (size_t i = 0; i < texts.size(); ++i) {
        lengths[i] = std::ssize(texts[i].tokens);
        shared[i] = i > 0 ? shared_prompt_length(texts[i], texts[i - 1]) : 0;
        costs[i] = lengths[i] - shared[i];
    }
    const IndexRange slice = collectives_.balanced_slice(costs);

    OutputLists local;
    drop_head_matrices();
    for (const auto& [start, count] : split_micro_batches(
             {lengths.begin() + slice.begin, lengths.begin() + slice.end}, config.batch.micro,
             placement.micro_batch_tokens(), std::span(shared).subspan(slice.begin, slice.size())))
        append_outputs(copy_, texts.subspan(slice.begin + start, count), config, local);
    copy_.lockstep->finish();
    drop_head_matrices();

    OutputLists all;
    for (const std::string& bytes : collectives_.all_gather(to_binary(local), "a replay's outputs")) {
        const auto lists = from_binary<OutputLists>(bytes);
        for (const size_t list : {0, 1}) std::ranges::copy(lists.at(list), std::back_inserter(all.at(list)));
    }
    std::ranges::copy(all[1], std::back_inserter(all[0]));
    return at::tensor(all[0]).to(at::kDouble);
}

}  // namespace reins
