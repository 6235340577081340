#include "engine/models/weights.h"

#include <ATen/ATen.h>

#include <cstring>

#include "assets/adapters/adapter_files.h"
#include "assets/models/stored_weights.h"
#include "base/problem.h"
#include "base/random.h"
#include "engine/backends/nf4.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

at::Tensor to_tensor(const std::string& name, const StoredTensor& stored) {
    static const std::map<std::string, at::ScalarType> dtypes = {
        {"F32", at::kFloat}, {"BF16", at::kBFloat16}, {"F16", at::kHalf}, {"F64", at::kDouble}};
    const auto dtype = dtypes.find(stored.dtype);
    if (dtype == dtypes.end()) {
        throw InputError("", c10::str("The tensor ", name, " is stored as ", stored.dtype, "."),
                         "Use a model that is not quantized.");
    }
    at::Tensor tensor = at::empty(stored.shape, dtype->second);
    std::memcpy(tensor.data_ptr(), stored.bytes.data(), tensor.nbytes());
    return tensor;
}

at::Tensor adapter_tensor(const AdapterPlan& adapter, const std::string& name) {
    const std::string stored_name = std::string(kAdapterPrefix) + name;
    return to_tensor(stored_name, adapter.files->tensors().at(stored_name));
}

// PEFT's initialization, uniform in ±1/sqrt(in), from a random stream that is the same on every rank.
at::Tensor init_lora_down(const std::string& module, int64_t rank, int64_t in, uint64_t seed) {
    Random random(RandomPurpose::Adapter, {seed});
    for (const unsigned char byte : module) random = Random(RandomPurpose::Adapter, {random.next(), byte});
    std::vector<float> values(rank * in);
    for (float& value : values) value = static_cast<float>((2 * random.uniform() - 1) / std::sqrt(in));
    return at::tensor(values).view({rank, in});
}

}  // namespace

WeightLoader::WeightLoader(const fs::path& folder, const ModelInfo& info, Placement placement,
                           const Parameters& shared)
    : folder_(folder),
      files_(open_model_weights(folder, info)),
      placement_(placement),
      new_names_(info.new_tensors),
      prefix_(info.tensor_prefix) {
    for (const auto& parameter : shared) {
        if (!parameter->trained()) shared_[parameter->name] = parameter;
    }
}

void WeightLoader::use_adapter(const AdapterPlan& adapter, bool trained) {
    adapter_ = adapter;
    adapter_trained_ = trained;
}

bool WeightLoader::has(const std::string& name) const {
    return adapter_.saved.contains(name) || find(name) != files_.tensors().end();
}

std::shared_ptr<Parameter> WeightLoader::matrix(const std::string& name, at::IntArrayRef shape) {
    return load(name, name, shape, Use::Matrix);
}

std::shared_ptr<Parameter> WeightLoader::float32(const std::string& name, at::IntArrayRef shape) {
    return load(name, name, shape, Use::Float32);
}

std::shared_ptr<Parameter> WeightLoader::linear(const ModuleShape& module) {
    const std::string name = module.name + ".weight";
    return load(name, name, module.weight_shape(),
                module.layout == MatrixLayout::OutIn ? Use::LinearOutIn : Use::LinearInOut);
}

std::shared_ptr<Parameter> WeightLoader::embedding_table(const std::string& name, at::IntArrayRef shape,
                                                         const std::string& stored_as) {
    return load(name, stored_as.empty() ? name : stored_as, shape, Use::Table);
}

std::vector<std::optional<LoraWeights>> WeightLoader::lora_weights(const LinearGroup& modules) {
    std::vector<std::optional<LoraWeights>> loras(modules.size());
    for (size_t i = 0; i < modules.size(); ++i) {
        const auto found = adapter_.lora_layers.find(modules[i].name);
        if (found == adapter_.lora_layers.end()) continue;
        const std::string name = modules[i].name + std::string(kLoraDownSuffix);
        const at::Tensor values = adapter_.files ? adapter_tensor(adapter_, name)
                                                 : init_lora_down(modules[i].name, found->second.rank,
                                                                  modules[i].in, adapter_.seed);
        loras[i] = LoraWeights{.down = for_adapter(name, values, Use::Matrix), .scale = found->second.scale};
    }
    for (size_t i = 0; i < modules.size(); ++i) {
        if (!loras[i]) continue;
        const std::string name = modules[i].name + std::string(kLoraUpSuffix);
        const int64_t rank = loras[i]->down->shape.front();
        loras[i]->up = for_adapter(
            name, adapter_.files ? adapter_tensor(adapter_, name) : at::zeros({modules[i].out, rank}),
            Use::Matrix);
    }
    return loras;
}

void WeightLoader::fuse_storage(const Parameters& parameters) const {
    const auto is_unmovable = [&](const std::shared_ptr<Parameter>& parameter) {
        const auto shared = shared_.find(parameter->name);
        return !parameter->value.defined() || parameter->nf4_scales.defined() ||
               (shared != shared_.end() && shared->second == parameter);
    };
    if (parameters.size() > 1 && std::ranges::none_of(parameters, is_unmovable))
        move_into_one_buffer(parameters);
}

std::shared_ptr<Parameter> WeightLoader::load(const std::string& name, const std::string& stored_as,
                                              at::IntArrayRef shape, Use use) {
    heartbeat::tick();
    if (new_names_.contains(name) && !adapter_.files) {
        const bool is_hidden_layer = shape.size() == 2 && shape[0] > 1;
        const at::Tensor values =
            is_hidden_layer ? init_lora_down(name, shape[0], shape[1], 0) : at::zeros(shape);
        if (adapter_.saved.contains(name)) return for_adapter(name, values, use);
        return loaded_.emplace_back(make_parameter(name, values.to(placement_.device), dtype_for(use),
                                                   trained_, placement_.partition));
    }
    if (const std::string saved_name = adapter_.tied.contains(name) ? adapter_.tied.at(name) : name;
        adapter_.saved.contains(saved_name)) {
        std::shared_ptr<Parameter>& parameter = loaded_by_name_[std::string(kAdapterPrefix) + saved_name];
        if (parameter) return parameter;
        return parameter =
                   for_adapter(saved_name,
                               adapter_.files ? adapter_tensor(adapter_, saved_name)
                                              : to_tensor(saved_name, require(stored_as, shape).second),
                               use);
    }
    const auto& stored = require(stored_as, shape);
    std::shared_ptr<Parameter>& parameter = loaded_by_name_[stored.first];
    if (parameter) return parameter;
    parameter = !trained_ && shared_.contains(stored.first) ? shared_[stored.first] : from_base(stored, use);
    return loaded_.emplace_back(parameter);
}

std::shared_ptr<Parameter> WeightLoader::from_base(const StoredTensors::value_type& stored, Use use) const {
    const std::string& name = stored.first;
    const at::Tensor tensor = to_tensor(name, stored.second);
    if (!trained_ && placement_.nf4 && (use == Use::LinearOutIn || use == Use::LinearInOut)) {
        const auto [codes, scales] = to_nf4(use == Use::LinearOutIn ? tensor : tensor.t());
        return make_nf4_parameter(name, codes.to(placement_.device), scales.to(placement_.device),
                                  placement_.partition);
    }
    const bool keeps_stored_dtype =
        !trained_ && use != Use::Float32 && tensor.element_size() == 2 &&
        (placement_.keeps_low_precision || tensor.scalar_type() == placement_.compute_dtype);
    const at::Tensor on_device = tensor.to(placement_.device);
    return make_parameter(name, trained_ ? on_device.to(at::kFloat) : on_device,
                          keeps_stored_dtype ? tensor.scalar_type() : dtype_for(use), trained_,
                          placement_.partition);
}

std::shared_ptr<Parameter> WeightLoader::for_adapter(const std::string& name, const at::Tensor& values,
                                                     Use use) {
    return loaded_.emplace_back(make_parameter(
        std::string(kAdapterPrefix) + name, values.to(placement_.device, at::kFloat), dtype_for(use),
        adapter_trained_ && !adapter_.frozen.contains(name), placement_.partition));
}

at::ScalarType WeightLoader::dtype_for(Use use) const {
    return use == Use::Float32 || use == Use::Table ? at::kFloat : placement_.compute_dtype;
}

StoredTensors::const_iterator WeightLoader::find(const std::string& name) const {
    return find_stored_tensor(files_.tensors(), prefix_, name);
}

const StoredTensors::value_type& WeightLoader::require(const std::string& name, at::IntArrayRef shape) const {
    const auto found = find(name);
    if (found == files_.tensors().end()) {
        throw InputError("", c10::str("The weights in ", folder_.string(), " have no tensor ", name, "."),
                         "Use a checkpoint that was saved for this task, with its head.");
    }
    if (const at::IntArrayRef stored_shape = found->second.shape; stored_shape != shape) {
        throw InputError("",
                         c10::str("The tensor ", found->first, " in ", folder_.string(), " has the shape ",
                                  stored_shape, ", and config.json calls for ", shape, "."),
                         "Use the config.json that was saved with these weights.");
    }
    return *found;
}

}  // namespace reins
