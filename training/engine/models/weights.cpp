#include "engine/models/weights.h"

#include <ATen/ATen.h>

#include <cstring>

#include "assets/adapters/adapter_files.h"
#include "base/problem.h"
#include "base/random.h"
#include "engine/backends/nf4.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

at::Tensor to_tensor(const std::string& name, const StoredTensor& stored) {
    static const std::map<std::string, at::ScalarType> types = {
        {"F32", at::kFloat}, {"BF16", at::kBFloat16}, {"F16", at::kHalf}, {"F64", at::kDouble}};
    const auto type = types.find(stored.dtype);
    if (type == types.end()) {
        throw InputError("", c10::str("The tensor ", name, " is stored as ", stored.dtype, "."),
                         "Use a model that is not quantized.");
    }
    at::Tensor tensor = at::empty(stored.shape, type->second);
    std::memcpy(tensor.data_ptr(), stored.bytes.data(), tensor.nbytes());
    return tensor;
}

at::Tensor adapter_tensor(const AdapterPlan& adapter, const std::string& name) {
    const std::string stored_name = std::string(kAdapterPrefix) + name;
    return to_tensor(stored_name, adapter.files->tensors().at(stored_name));
}

// Uniform within 1/sqrt(in), as PEFT starts it, from a stream that is the same on every rank.
at::Tensor first_down_matrix(const std::string& module, int64_t rank, int64_t in, uint64_t seed) {
    Random random(Draw::Adapter, {seed});
    for (const unsigned char letter : module) random = Random(Draw::Adapter, {random.next(), letter});
    std::vector<float> values(rank * in);
    for (float& value : values) value = static_cast<float>((2 * random.uniform() - 1) / std::sqrt(in));
    return at::tensor(values).view({rank, in});
}

}  // namespace

WeightLoader::WeightLoader(const fs::path& folder, Placement placement, const Parameters& shared)
    : folder_(folder), files_(TensorFiles::of_model(folder)), placement_(placement) {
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

std::shared_ptr<Parameter> WeightLoader::linear(const std::string& name, int64_t in, int64_t out,
                                                MatrixLayout layout) {
    return layout == MatrixLayout::OutIn ? load(name, name, {out, in}, Use::LinearOutIn)
                                         : load(name, name, {in, out}, Use::LinearInOut);
}

std::shared_ptr<Parameter> WeightLoader::table(const std::string& name, at::IntArrayRef shape,
                                               const std::string& stored_as) {
    return load(name, stored_as.empty() ? name : stored_as, shape, Use::Table);
}

std::vector<std::optional<LowRank>> WeightLoader::low_rank(const std::vector<LinearShape>& modules) {
    std::vector<std::optional<LowRank>> pairs(modules.size());
    for (size_t i = 0; i < modules.size(); ++i) {
        const auto found = adapter_.low_rank.find(modules[i].name);
        if (found == adapter_.low_rank.end()) continue;
        const std::string name = modules[i].name + std::string(kLoraDownSuffix);
        const at::Tensor values = adapter_.files ? adapter_tensor(adapter_, name)
                                                 : first_down_matrix(modules[i].name, found->second.rank,
                                                                     modules[i].in, adapter_.seed);
        pairs[i] = LowRank{.down = for_adapter(name, values, Use::Matrix), .scale = found->second.scale};
    }
    for (size_t i = 0; i < modules.size(); ++i) {
        if (!pairs[i]) continue;
        const std::string name = modules[i].name + std::string(kLoraUpSuffix);
        const int64_t rank = pairs[i]->down->shape.front();
        pairs[i]->up = for_adapter(
            name, adapter_.files ? adapter_tensor(adapter_, name) : at::zeros({modules[i].out, rank}),
            Use::Matrix);
    }
    return pairs;
}

void WeightLoader::join(const Parameters& parameters) const {
    const auto stays = [&](const std::shared_ptr<Parameter>& parameter) {
        const auto shared = shared_.find(parameter->name);
        return !parameter->value.defined() || parameter->nf4_scales.defined() ||
               (shared != shared_.end() && shared->second == parameter);
    };
    if (parameters.size() > 1 && std::ranges::none_of(parameters, stays)) place_side_by_side(parameters);
}

std::shared_ptr<Parameter> WeightLoader::load(const std::string& name, const std::string& stored_as,
                                              at::IntArrayRef shape, Use use) {
    pulse::tick();
    if (new_.contains(name) && !adapter_.files) {
        const bool is_inner = shape.size() == 2 && shape[0] > 1;
        const at::Tensor values =
            is_inner ? first_down_matrix(name, shape[0], shape[1], 0) : at::zeros(shape);
        if (adapter_.saved.contains(name)) return for_adapter(name, values, use);
        return loaded_.emplace_back(make_parameter(name, values.to(placement_.device), type_for(use),
                                                   trained_, placement_.partition));
    }
    if (const std::string own = adapter_.tied.contains(name) ? adapter_.tied.at(name) : name;
        adapter_.saved.contains(own)) {
        std::shared_ptr<Parameter>& parameter = own_[std::string(kAdapterPrefix) + own];
        if (parameter) return parameter;
        return parameter = for_adapter(own,
                                       adapter_.files ? adapter_tensor(adapter_, own)
                                                      : to_tensor(own, require(stored_as, shape).second),
                                       use);
    }
    const auto& stored = require(stored_as, shape);
    std::shared_ptr<Parameter>& parameter = own_[stored.first];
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
    const bool stays_narrow = !trained_ && use != Use::Float32 && tensor.element_size() == 2 &&
                              (placement_.keeps_narrow || tensor.scalar_type() == placement_.matrix_type);
    const at::Tensor placed = tensor.to(placement_.device);
    return make_parameter(name, trained_ ? placed.to(at::kFloat) : placed,
                          stays_narrow ? tensor.scalar_type() : type_for(use), trained_,
                          placement_.partition);
}

std::shared_ptr<Parameter> WeightLoader::for_adapter(const std::string& name, const at::Tensor& values,
                                                     Use use) {
    return loaded_.emplace_back(make_parameter(
        std::string(kAdapterPrefix) + name, values.to(placement_.device, at::kFloat), type_for(use),
        adapter_trained_ && !adapter_.frozen.contains(name), placement_.partition));
}

at::ScalarType WeightLoader::type_for(Use use) const {
    return use == Use::Float32 || use == Use::Table ? at::kFloat : placement_.matrix_type;
}

StoredTensors::const_iterator WeightLoader::find(const std::string& name) const {
    std::vector<std::string> spellings = {name};
    // The first BERT checkpoints had other names for a norm's two tensors.
    if (name.ends_with("LayerNorm.weight")) spellings.push_back(name.substr(0, name.rfind('.')) + ".gamma");
    if (name.ends_with("LayerNorm.bias")) spellings.push_back(name.substr(0, name.rfind('.')) + ".beta");
    const StoredTensors& tensors = files_.tensors();
    for (const std::string& spelling : spellings) {
        auto found = tensors.find(spelling);
        if (found == tensors.end() && spelling.starts_with(prefix_))
            found = tensors.find(spelling.substr(prefix_.size()));
        if (found != tensors.end()) return found;
    }
    return tensors.end();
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
