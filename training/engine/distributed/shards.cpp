#include "engine/distributed/shards.h"

#include <ATen/ATen.h>

namespace reins {

std::vector<IndexRange> buckets_of(const std::vector<int64_t>& elements) {
    constexpr int64_t bucket_elements = int64_t{1} << 23;
    std::vector<IndexRange> buckets;
    int64_t filled = 0;
    for (int64_t i = 0; i < std::ssize(elements); ++i) {
        if (i == 0 || filled + elements[i] > bucket_elements) {
            buckets.push_back({i, i});
            filled = 0;
        }
        ++buckets.back().end;
        filled += elements[i];
    }
    return buckets;
}

ShardGather::ShardGather(std::vector<TensorShard> shards, Collectives& collectives, const std::string& site)
    : shards_(std::move(shards)), offsets_(shards_.size()) {
    // The largest dtypes go first, so that every shard is aligned without padding.
    std::vector<at::Tensor> bytes;
    int64_t size = 0;
    for (const int64_t element_bytes : {4, 2, 1}) {
        for (size_t i = 0; i < shards_.size(); ++i) {
            if (shards_[i].local.element_size() != element_bytes) continue;
            offsets_[i] =
                std::exchange(size, size + bytes.emplace_back(shards_[i].local.view(at::kByte)).numel());
        }
    }
    TORCH_CHECK(bytes.size() == shards_.size(), "A shard has a dtype that cannot be gathered.");
    if (bytes.size() > 1 && size != aligned_bytes(size))
        bytes.push_back(bytes.front().new_empty({aligned_bytes(size) - size}));
    sent_ = bytes.size() == 1 ? bytes.front() : at::cat(bytes);
    received_ = sent_.new_empty({collectives.ranks(), sent_.numel()});
    pending_ = collectives.start_all_gather(received_, sent_, site);
}

std::vector<at::Tensor> ShardGather::finish() && {
    std::exchange(pending_, {}).wait_on_device();
    const at::Tensor received = std::exchange(received_, {});
    if (shards_.size() == 1)
        return {received.view(-1).view(shards_[0].local.scalar_type()).narrow(0, 0, shards_[0].elements)};

    // A tensor's padding spills into the next tensor's space, which is then overwritten.
    std::vector<int64_t> starts = {0};
    int64_t end = 0;
    for (const auto& [local, elements] : shards_) {
        end = std::max(end, starts.back() + received.size(0) * static_cast<int64_t>(local.nbytes()));
        starts.push_back(aligned_bytes(starts.back() + elements * local.element_size()));
    }
    const at::Tensor buffer = received.new_empty({end});
    std::vector<at::Tensor> gathered;
    for (size_t i = 0; i < shards_.size(); ++i) {
        const auto& [local, elements] = shards_[i];
        const at::Tensor rows = received.narrow(1, offsets_[i], static_cast<int64_t>(local.nbytes()));
        const at::Tensor full = buffer.narrow(0, starts[i], rows.numel()).view(local.scalar_type());
        full.view({rows.size(0), -1}).copy_(rows.view(local.scalar_type()));
        gathered.push_back(full.narrow(0, 0, elements));
    }
    return gathered;
}

std::vector<at::Tensor> all_gather_bucketed(const std::vector<TensorShard>& shards, Collectives& collectives,
                                            const std::string& site) {
    std::vector<int64_t> elements(shards.size());
    std::ranges::transform(shards, elements.begin(), &TensorShard::elements);
    std::vector<at::Tensor> gathered;
    for (const IndexRange& bucket : buckets_of(elements)) {
        std::ranges::move(
            ShardGather({shards.begin() + bucket.begin, shards.begin() + bucket.end}, collectives, site)
                .finish(),
            std::back_inserter(gathered));
    }
    return gathered;
}

void add_to_shards(const at::Tensor& rows, const at::Tensor& full) {
    const at::Tensor flat = full.reshape(-1);
    const int64_t size = rows.size(1);
    const int64_t full_rows = flat.numel() / size;
    const int64_t rest = flat.numel() % size;
    rows.narrow(0, 0, full_rows).add_(flat.narrow(0, 0, full_rows * size).view({full_rows, size}));
    if (rest > 0) rows[full_rows].narrow(0, 0, rest).add_(flat.narrow(0, full_rows * size, rest));
}

}  // namespace reins
