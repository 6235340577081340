#include "models/responses.h"

#include <ATen/ATen.h>

namespace reins {

ValueHead::ValueHead(int64_t width, at::Device device, const Partition& partition)
    : weight_(make_parameter("v_head.summary.weight", at::zeros({1, width}, device), at::kFloat, true,
                             partition)),
      bias_(make_parameter("v_head.summary.bias", at::zeros({1}, device), at::kFloat, true, partition)) {}

at::Tensor ValueHead::operator()(const at::Tensor& hidden) const {
    return at::linear(hidden, weight_->value, bias_->value).squeeze(1);
}

Predictions::Predictions(std::span<const Exchange> exchanges) {
    for (const auto& [prompt, response] : exchanges) {
        Tokens tokens = prompt;
        tokens.insert(tokens.end(), response.begin(), response.end());
        std::vector<bool> asked(prompt.size(), false);
        asked.resize(tokens.size(), true);
        add(tokens, asked);
    }
}

void Predictions::add(const Tokens& tokens, const std::vector<bool>& asked) {
    int64_t last = 0;
    for (int64_t at = 1; at < std::ssize(tokens); ++at) {
        if (!asked[at]) continue;
        places_.push_back(packed_ + at - 1);
        targets_.push_back(tokens[at]);
        last = at;
    }
    sequences_.emplace_back(tokens.begin(), tokens.begin() + last);
    packed_ += last;
}

at::Tensor Predictions::hidden_states(const Model& model) const {
    const at::Device device = model.placement.device;
    return model.hidden_states(pack(sequences_, device)).index_select(0, index_tensor(places_, device));
}

ResponseScores score_responses(const Model& model, const ValueHead* value_head,
                               const Predictions& predictions, double temperature) {
    const at::Tensor hidden = predictions.hidden_states(model);
    const TokenScores scores =
        model.output_head->score(hidden, index_tensor(predictions.targets(), hidden.device()), temperature);
    return {scores.logprobs, scores.entropy, value_head != nullptr ? (*value_head)(hidden) : at::Tensor()};
}

ResponseScores score_responses(const Model& model, const ValueHead* value_head,
                               std::span<const Exchange> exchanges, double temperature) {
    return score_responses(model, value_head, Predictions(exchanges), temperature);
}

at::Tensor critic_values(const Model& critic, std::span<const Exchange> exchanges) {
    return critic.score_tokens(Predictions(exchanges).hidden_states(critic)).squeeze(1);
}

std::vector<Segment> forward_passes(std::span<const Exchange> exchanges, std::optional<int> micro) {
    std::vector<int64_t> lengths(exchanges.size());
    std::ranges::transform(exchanges, lengths.begin(), &Exchange::length);
    return forward_passes(lengths, micro);
}

}  // namespace reins
