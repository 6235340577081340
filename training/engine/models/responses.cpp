#include "engine/models/responses.h"

#include <ATen/ATen.h>

namespace reins {

ValueHead::ValueHead(int64_t hidden_size, at::Device device, const Partition& partition)
    : weight_(make_parameter("v_head.summary.weight", at::zeros({1, hidden_size}, device), at::kFloat, true,
                             partition)),
      bias_(make_parameter("v_head.summary.bias", at::zeros({1}, device), at::kFloat, true, partition)) {}

at::Tensor ValueHead::operator()(const at::Tensor& hidden) const {
    return at::linear(hidden, weight_->value, bias_->value).squeeze(1);
}

TargetTokens::TargetTokens(std::span<const PromptResponse> samples) {
    for (const auto& [prompt, response] : samples) {
        Tokens tokens = prompt;
        tokens.insert(tokens.end(), response.begin(), response.end());
        std::vector<bool> is_target(prompt.size(), false);
        is_target.resize(tokens.size(), true);
        add(tokens, is_target);
    }
}

void TargetTokens::add(const Tokens& tokens, const std::vector<bool>& is_target) {
    const int64_t prompt = std::find(is_target.begin() + 1, is_target.end(), true) - is_target.begin();
    const bool shares = std::ranges::equal(prompt_, std::span(tokens).first(prompt));
    if (!shares) {
        prompt_.assign(tokens.begin(), tokens.begin() + prompt);
        prompt_start_ = packed_tokens_;
    }
    const int64_t shared = shares ? prompt : 0;
    int64_t last = 0;
    for (int64_t position = prompt; position < std::ssize(tokens); ++position) {
        if (!is_target[position]) continue;
        indices_.push_back((position == prompt ? prompt_start_ : packed_tokens_ - shared) + position - 1);
        targets_.push_back(tokens[position]);
        last = position;
    }
    if (last == shared) return;
    sequences_.emplace_back(tokens.begin(), tokens.begin() + last);
    shared_.push_back(shared);
    packed_tokens_ += last - shared;
}

at::Tensor TargetTokens::hidden_states(const Model& model) const {
    const at::Device device = model.placement.device;
    return model.hidden_states(pack(sequences_, device, shared_))
        .index_select(0, index_tensor(indices_, device));
}

ResponseScores score_responses(const Model& model, const ValueHead* value_head,
                               const TargetTokens& predictions, double temperature) {
    const at::Tensor hidden = predictions.hidden_states(model);
    const TokenScores scores =
        model.output_head->score(hidden, index_tensor(predictions.targets(), hidden.device()), temperature);
    return {scores.logprobs, scores.entropy, value_head != nullptr ? (*value_head)(hidden) : at::Tensor()};
}

ResponseScores score_responses(const Model& model, const ValueHead* value_head,
                               std::span<const PromptResponse> samples, double temperature) {
    return score_responses(model, value_head, TargetTokens(samples), temperature);
}

at::Tensor critic_values(const Model& critic, std::span<const PromptResponse> samples) {
    return critic.score_tokens(TargetTokens(samples).hidden_states(critic)).squeeze(1);
}

std::vector<Segment> split_micro_batches(const Model& model, std::span<const PromptResponse> samples,
                                         std::optional<int> micro) {
    std::vector<int64_t> lengths(samples.size());
    std::ranges::transform(samples, lengths.begin(), &PromptResponse::length);
    return split_micro_batches(lengths, micro, model.placement.micro_batch_tokens(), shared_tokens(samples));
}

std::vector<int64_t> shared_tokens(std::span<const PromptResponse> samples) {
    std::vector<int64_t> shared(samples.size());
    for (size_t i = 1; i < samples.size(); ++i)
        shared[i] = samples[i].prompt == samples[i - 1].prompt ? std::ssize(samples[i].prompt) : 0;
    return shared;
}

}  // namespace reins
