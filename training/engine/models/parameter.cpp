#include "engine/models/parameter.h"

#include <ATen/ATen.h>

#include <map>

namespace reins {

at::Tensor Partition::shard_of(const at::Tensor& full) const {
    const int64_t size = shard_size(full.numel());
    const at::Tensor local = full.detach().reshape(-1).slice(0, rank * size, (rank + 1) * size);
    at::Tensor shard = full.new_zeros({size});
    shard.narrow(0, 0, local.numel()).copy_(local);
    return shard;
}

std::shared_ptr<Parameter> make_parameter(std::string name, const at::Tensor& values, at::ScalarType dtype,
                                          bool trained, const Partition& partition) {
    Parameter parameter{.name = std::move(name), .shape = values.sizes().vec()};
    if (trained)
        parameter.master = partition.sharding == Sharding::None ? values : partition.shard_of(values);
    if (partition.sharding == Sharding::Full) {
        parameter.value_shard = (trained ? parameter.master : partition.shard_of(values)).to(dtype);
    } else {
        parameter.value = values.to(dtype).detach().requires_grad_(trained);
    }
    return std::make_shared<Parameter>(std::move(parameter));
}

std::shared_ptr<Parameter> make_nf4_parameter(std::string name, const at::Tensor& codes,
                                              const at::Tensor& scales, const Partition& partition) {
    auto parameter = make_parameter(std::move(name), codes, at::kByte, false, partition);
    if (partition.sharding == Sharding::Full) {
        parameter->scales_shard = partition.shard_of(scales);
    } else {
        parameter->nf4_scales = scales;
    }
    return parameter;
}

void move_into_one_buffer(const Parameters& parameters) {
    const at::ScalarType dtype = parameters.front()->value.scalar_type();
    if (!std::ranges::all_of(parameters,
                             [&](const auto& parameter) { return parameter->value.scalar_type() == dtype; }))
        return;
    const at::Tensor buffer = concatenated_values(parameters, dtype);
    int64_t first = 0;
    for (const auto& parameter : parameters) {
        const at::Tensor rows = buffer.narrow(0, first, parameter->shape.front());
        first += rows.size(0);
        if (parameter->trained() && parameter->master.is_alias_of(parameter->value)) parameter->master = rows;
        parameter->value = rows.detach().requires_grad_(parameter->trained());
    }
}

at::Tensor concatenated_values(const Parameters& parameters, at::ScalarType dtype) {
    const at::Tensor first = parameters.front()->value.detach();
    if (parameters.size() == 1) return first.to(dtype);
    std::vector<int64_t> shape = first.sizes().vec();
    shape.front() = 0;
    bool is_one_buffer = true;
    int64_t next = first.storage_offset();
    for (const auto& parameter : parameters) {
        const at::Tensor& value = parameter->value;
        is_one_buffer = is_one_buffer && value.is_alias_of(first) &&
                        value.scalar_type() == first.scalar_type() && value.is_contiguous() &&
                        value.storage_offset() == next;
        next += value.numel();
        shape.front() += value.size(0);
    }
    if (is_one_buffer) return first.as_strided({c10::multiply_integers(shape)}, {1}).view(shape).to(dtype);
    std::vector<at::Tensor> values;
    for (const auto& parameter : parameters) values.push_back(parameter->value.detach().to(dtype));
    return at::cat(values);
}

Parameters filter_trained(Parameters parameters) {
    std::erase_if(parameters, [](const auto& parameter) { return !parameter->trained(); });
    return parameters;
}

int64_t bytes_held(const Parameters& parameters) {
    std::map<const void*, int64_t> buffers;
    for (const auto& p : parameters) {
        for (const at::Tensor& tensor :
             {p->value, p->master, p->nf4_scales, p->head_matrix, p->value_shard, p->scales_shard}) {
            if (tensor.defined())
                buffers[tensor.storage().data()] = static_cast<int64_t>(tensor.storage().nbytes());
        }
    }
    int64_t sum = 0;
    for (const auto& buffer : buffers) sum += buffer.second;
    return sum;
}

}  // namespace reins
