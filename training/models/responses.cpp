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

ResponseScores score_responses(const Model& model, const ValueHead* value_head,
                               std::span<const Exchange> exchanges, double temperature) {
    std::vector<Tokens> sequences;
    std::vector<int64_t> choosing;  // the packed positions that predict a response token
    std::vector<int64_t> targets;
    int64_t end = 0;
    for (const auto& [prompt, response] : exchanges) {
        Tokens& sequence = sequences.emplace_back(prompt);
        sequence.insert(sequence.end(), response.begin(), response.end() - 1);
        end += std::ssize(sequence);
        for (int64_t at = end - std::ssize(response); at < end; ++at) choosing.push_back(at);
        targets.insert(targets.end(), response.begin(), response.end());
    }

    const at::Device device = model.placement.device;
    const Packed packed = pack(sequences, device);
    const at::Tensor hidden = model.hidden_states(packed).index_select(0, index_tensor(choosing, device));
    const TokenScores scores = model.output_head->score(hidden, index_tensor(targets, device), temperature);
    return {scores.logprobs, scores.entropy, value_head != nullptr ? (*value_head)(hidden) : at::Tensor()};
}

std::vector<Segment> forward_passes(std::span<const Exchange> exchanges, std::optional<int> micro) {
    std::vector<int64_t> lengths(exchanges.size());
    std::ranges::transform(exchanges, lengths.begin(), &Exchange::length);
    return forward_passes(lengths, micro);
}

}  // namespace reins
