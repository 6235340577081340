#include "models/attention.h"

#include <ATen/ATen.h>

#include <bit>
#include <map>

namespace reins {

PackedAttention::PackedAttention(const std::vector<Segment>& segments, Sees sees, at::Device device)
    : sees_(sees) {
    // Lengths within a bucket differ by less than half, or are all short, which bounds the padding.
    constexpr uint64_t short_length = 32;
    std::map<uint64_t, std::vector<Segment>> by_length;
    for (const Segment& segment : segments) {
        by_length[std::bit_width(std::max<uint64_t>(segment.length, short_length))].push_back(segment);
    }

    std::vector<int64_t> places(segments.back().start + segments.back().length);
    int64_t place = 0;
    for (const auto& [size_class, members] : by_length) {
        const int64_t length = std::ranges::max(members, {}, &Segment::length).length;
        std::vector<int64_t> sources;
        std::vector<int64_t> real;
        for (const Segment& segment : members) {
            for (int64_t i = 0; i < length; ++i, ++place) {
                sources.push_back(segment.start + std::min(i, segment.length - 1));
                real.push_back(i < segment.length ? 1 : 0);
                if (i < segment.length) places[segment.start + i] = place;
            }
        }
        buckets_.push_back({std::ssize(members), index_tensor(sources, device),
                            index_tensor(real, device).to(at::kBool).view({-1, 1, 1, length})});
    }
    places_ = index_tensor(places, device);
}

at::Tensor PackedAttention::attend(int /*layer*/, const at::Tensor& query, const at::Tensor& key,
                                   const at::Tensor& value, int64_t window) {
    std::vector<at::Tensor> outputs;
    for (const Bucket& bucket : buckets_) {
        // Shared heads are repeated, since not every fused kernel takes them.
        const auto padded = [&](const at::Tensor& packed) {
            const at::Tensor rows =
                packed.index_select(0, bucket.sources).unflatten(0, {bucket.rows, -1}).transpose(1, 2);
            return rows.size(1) == query.size(1) ? rows
                                                 : rows.repeat_interleave(query.size(1) / rows.size(1), 1);
        };
        // Padding stands on the right, where a causal mask hides it already.
        std::optional<at::Tensor> mask;
        if (const int64_t length = bucket.real.size(-1); sees_ == Sees::All) {
            mask = bucket.real;
        } else if (window > 0 && window < length) {
            mask = bucket.real.new_ones({length, length}).tril().triu(1 - window);
        }
        const at::Tensor output =
            at::scaled_dot_product_attention(padded(query), padded(key), padded(value), mask, 0.0, !mask);
        outputs.push_back(output.transpose(1, 2).flatten(0, 1));
    }
    return (outputs.size() == 1 ? outputs.front() : at::cat(outputs)).index_select(0, places_);
}

}  // namespace reins
