#include "engine/models/packing.h"

#include <ATen/ATen.h>

namespace reins {

PackedBatch pack(std::span<const Tokens> sequences, at::Device device, std::span<const int64_t> shared) {
    std::vector<int64_t> tokens;
    std::vector<int64_t> positions;
    PackedBatch packed;
    int64_t prefix_start = 0;
    for (size_t i = 0; i < sequences.size(); ++i) {
        const Tokens& sequence = sequences[i];
        const int64_t first = shared.empty() ? 0 : shared[i];
        if (first == 0) prefix_start = std::ssize(tokens);
        packed.segments.push_back({std::ssize(tokens), std::ssize(sequence) - first});
        packed.prefixes.push_back({prefix_start, first});
        tokens.insert(tokens.end(), sequence.begin() + first, sequence.end());
        for (int64_t position = first; position < std::ssize(sequence); ++position)
            positions.push_back(position);
    }
    packed.tokens = index_tensor(tokens, device);
    packed.positions = index_tensor(positions, device);
    return packed;
}

std::vector<Segment> split_micro_batches(const std::vector<int64_t>& lengths, std::optional<int> samples,
                                         int64_t max_tokens, std::span<const int64_t> shared) {
    const auto common = [&](size_t i) { return i < shared.size() ? shared[i] : 0; };
    // The tokens that must still fit: the entire group, if it starts here and fits in one micro-batch.
    const auto needed = [&](size_t i) {
        int64_t group = lengths[i];
        for (size_t next = i + 1; common(i) == 0 && common(next) > 0; ++next)
            group += lengths[next] - common(next);
        return (group <= max_tokens ? group : lengths[i]) - common(i);
    };
    std::vector<Segment> micro_batches;
    int64_t tokens = 0;
    for (int64_t i = 0; i < std::ssize(lengths); ++i) {
        if (i == 0 || (samples ? micro_batches.back().length == *samples : tokens + needed(i) > max_tokens)) {
            micro_batches.push_back({i, 0});
            tokens = common(i);
        }
        ++micro_batches.back().length;
        tokens += lengths[i] - common(i);
    }
    return micro_batches;
}

at::Tensor first_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments) {
    std::vector<int64_t> indices(segments.size());
    std::ranges::transform(segments, indices.begin(), &Segment::start);
    return hidden.index_select(0, index_tensor(indices, hidden.device()));
}

at::Tensor last_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments) {
    std::vector<int64_t> indices(segments.size());
    std::ranges::transform(segments, indices.begin(), [](Segment s) { return s.start + s.length - 1; });
    return hidden.index_select(0, index_tensor(indices, hidden.device()));
}

}  // namespace reins
