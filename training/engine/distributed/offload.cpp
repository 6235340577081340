#include "engine/distributed/offload.h"

#include <ATen/ATen.h>

#include <set>

namespace reins {
namespace {

constexpr int64_t kSlabBytes = int64_t{1} << 26;

}  // namespace

Offload::Offload(const Parameters& parameters, const Parameters& resident) {
    std::set<std::shared_ptr<Parameter>> seen(resident.begin(), resident.end());
    for (const auto& parameter : parameters) {
        if (!seen.insert(parameter).second) continue;
        for (const auto field :
             {&Parameter::value, &Parameter::nf4_scales, &Parameter::value_shard, &Parameter::scales_shard}) {
            const at::Tensor& tensor = (*parameter).*field;
            if (!tensor.defined()) continue;
            device_ = tensor.device();
            offloaded_.push_back({parameter, field,
                                  at::empty(tensor.sizes(), at::device(at::kMeta).dtype(tensor.dtype())),
                                  aligned_bytes(bytes_)});
            bytes_ = offloaded_.back().offset + static_cast<int64_t>(tensor.nbytes());
        }
    }
    // On a CPU rank the device is the host, so a single slab can be used in place.
    const int64_t slab_bytes = device_.is_cpu() ? bytes_ : kSlabBytes;
    for (int64_t first = 0; first < bytes_; first += slab_bytes)
        slabs_.push_back(at::empty({std::min(slab_bytes, bytes_ - first)},
                                   at::dtype(at::kByte).pinned_memory(!device_.is_cpu())));
    for (const OffloadedTensor& offloaded : offloaded_) {
        at::Tensor rest =
            std::exchange((*offloaded.parameter).*offloaded.field, {}).reshape(-1).view(at::kByte);
        for (int64_t position = offloaded.offset; rest.numel() > 0;) {
            const at::Tensor destination = slabs_[position / slab_bytes].slice(
                0, position % slab_bytes, position % slab_bytes + rest.numel());
            destination.copy_(rest.narrow(0, 0, destination.numel()));
            rest = rest.slice(0, destination.numel());
            position += destination.numel();
        }
    }
}

Offload::OnDeviceGuard::OnDeviceGuard(const Offload& offload) : offload_(offload) {
    if (offload.offloaded_.empty()) return;
    at::Tensor buffer = offload.slabs_.front();
    if (!offload.device_.is_cpu()) {
        buffer = at::empty({offload.bytes_}, at::device(offload.device_).dtype(at::kByte));
        const std::vector<at::Tensor> parts = buffer.split(kSlabBytes);
        for (size_t i = 0; i < parts.size(); ++i) parts[i].copy_(offload.slabs_[i], /*non_blocking=*/true);
    }
    for (const auto& [parameter, field, meta, offset] : offload.offloaded_) {
        (*parameter).*field = buffer.narrow(0, offset, static_cast<int64_t>(meta.nbytes()))
                                  .view(meta.scalar_type())
                                  .view(meta.sizes());
    }
}

void Offload::release_device_memory() const {
    for (const OffloadedTensor& offloaded : offloaded_) {
        ((*offloaded.parameter).*offloaded.field).reset();
        offloaded.parameter->head_matrix.reset();
    }
}

}  // namespace reins
