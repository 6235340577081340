#include "engine/models/responses.h"

#include <ATen/ATen.h>

namespace reins {
namespace {

// For each sample, its prompt's length if the previous sample has the same prompt, and otherwise 0.
std::vector<int64_t> shared_prompt_tokens(Trajectories samples) {
    std::vector<int64_t> shared(samples.size());
    for (size_t i = 1; i < samples.size(); ++i)
        shared[i] = samples[i]->prompt == samples[i - 1]->prompt ? std::ssize(samples[i]->prompt) : 0;
    return shared;
}

}  // namespace

ValueHead::ValueHead(int64_t hidden_size, at::Device device, const Partition& partition)
    : weight_(make_parameter("v_head.summary.weight", at::zeros({1, hidden_size}, device), at::kFloat, true,
                             partition)),
      bias_(make_parameter("v_head.summary.bias", at::zeros({1}, device), at::kFloat, true, partition)) {}

at::Tensor ValueHead::operator()(const at::Tensor& hidden) const {
    return at::linear(hidden, weight_->value, bias_->value).squeeze(1);
}

TargetTokens::TargetTokens(Trajectories samples) {
    for (const Trajectory* sample : samples) add(*sample);
}

TargetTokens::TargetTokens(const Trajectory& sample) {
    add(sample);
}

void TargetTokens::add(const Trajectory& sample) {
    TORCH_CHECK(!sample.prompt.empty() && sample.loss_mask.size() == sample.response.size());
    const bool shares = sample.prompt == prompt_;
    if (!shares) {
        prompt_ = sample.prompt;
        prompt_start_ = packed_tokens_;
    }
    const int64_t prompt = std::ssize(sample.prompt);
    const int64_t shared = shares ? prompt : 0;
    int64_t last = prompt;
    for (int64_t i = 0; i < std::ssize(sample.response); ++i) {
        if (!sample.loss_mask[i]) continue;
        last = prompt + i;
        indices_.push_back((i == 0 ? prompt_start_ : packed_tokens_ - shared) + last - 1);
        targets_.push_back(sample.response[i]);
    }
    if (last == shared) return;
    // The last target, and any masked tokens after it, predict nothing.
    sequences_.push_back(sample.tokens());
    sequences_.back().resize(last);
    shared_.push_back(shared);
    packed_tokens_ += last - shared;
}

at::Tensor TargetTokens::hidden_states(const Model& model) const {
    const at::Device device = model.placement.device;
    return model.hidden_states(pack(sequences_, device, shared_))
        .index_select(0, index_tensor(indices_, device));
}

ResponseScores score_responses(const Model& model, const ValueHead* value_head, const TargetTokens& targets,
                               double temperature) {
    const at::Tensor hidden = targets.hidden_states(model);
    const TokenScores scores =
        model.output_head->score(hidden, index_tensor(targets.targets(), hidden.device()), temperature);
    return {scores.logprobs, scores.entropy, value_head != nullptr ? (*value_head)(hidden) : at::Tensor()};
}

at::Tensor critic_values(const Model& critic, const TargetTokens& targets) {
    return critic.score_tokens(targets.hidden_states(critic)).squeeze(1);
}

at::Tensor classify_texts(const Model& classifier, Trajectories samples) {
    std::vector<Tokens> sequences(samples.size());
    std::ranges::transform(samples, sequences.begin(), &Trajectory::tokens);
    const PackedBatch packed = pack(sequences, classifier.placement.device);
    return classifier.classify(classifier.hidden_states(packed), packed.segments);
}

std::vector<Segment> split_micro_batches(const Model& model, Trajectories samples, std::optional<int> micro) {
    std::vector<int64_t> lengths(samples.size());
    std::ranges::transform(samples, lengths.begin(), &Trajectory::length);
    return split_micro_batches(lengths, micro, model.placement.micro_batch_tokens(),
                               shared_prompt_tokens(samples));
}

std::vector<int64_t> computed_tokens(Trajectories samples) {
    std::vector<int64_t> tokens = shared_prompt_tokens(samples);
    for (size_t i = 0; i < samples.size(); ++i) tokens[i] = samples[i]->length() - tokens[i];
    return tokens;
}

}  // namespace reins
