#include "models/packing.h"

#include <ATen/ATen.h>

#include "contract/config.h"

namespace reins {

Packed pack(std::span<const Tokens> sequences, at::Device device) {
    std::vector<int64_t> tokens;
    std::vector<int64_t> positions;
    std::vector<Segment> segments;
    for (const Tokens& sequence : sequences) {
        segments.push_back({std::ssize(tokens), std::ssize(sequence)});
        tokens.insert(tokens.end(), sequence.begin(), sequence.end());
        for (int64_t position = 0; position < std::ssize(sequence); ++position) positions.push_back(position);
    }
    return {index_tensor(tokens, device), index_tensor(positions, device), std::move(segments)};
}

std::vector<Segment> forward_passes(const std::vector<int64_t>& lengths, std::optional<int> samples) {
    std::vector<Segment> passes;
    int64_t tokens = 0;
    for (int64_t i = 0; i < std::ssize(lengths); ++i) {
        if (i == 0 || (samples ? passes.back().length == *samples : tokens + lengths[i] > kAutoPassTokens)) {
            passes.push_back({i, 0});
            tokens = 0;
        }
        ++passes.back().length;
        tokens += lengths[i];
    }
    return passes;
}

at::Tensor first_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments) {
    std::vector<int64_t> places(segments.size());
    std::ranges::transform(segments, places.begin(), &Segment::start);
    return hidden.index_select(0, index_tensor(places, hidden.device()));
}

at::Tensor last_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments) {
    std::vector<int64_t> places(segments.size());
    std::ranges::transform(segments, places.begin(), [](Segment s) { return s.start + s.length - 1; });
    return hidden.index_select(0, index_tensor(places, hidden.device()));
}

at::Tensor index_tensor(const std::vector<int64_t>& values, at::Device device) {
    return at::tensor(values, at::kLong).to(device);
}

std::vector<float> to_floats(const at::Tensor& tensor) {
    const at::Tensor host = tensor.detach().to(at::kCPU, at::kFloat).contiguous();
    return {host.const_data_ptr<float>(), host.const_data_ptr<float>() + host.numel()};
}

}  // namespace reins
