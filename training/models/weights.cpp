#include "models/weights.h"

#include <ATen/ATen.h>

#include <cstring>

#include "contract/problem.h"
#include "contract/pulse.h"

namespace reins {
namespace {

at::Tensor to_float32(const std::string& name, const StoredTensor& stored) {
    static const std::map<std::string, at::ScalarType> types = {
        {"F32", at::kFloat}, {"BF16", at::kBFloat16}, {"F16", at::kHalf}, {"F64", at::kDouble}};
    const auto type = types.find(stored.dtype);
    if (type == types.end()) {
        throw InputError("", c10::str("The tensor ", name, " is stored as ", stored.dtype, "."),
                         "Use a model that is not quantized.");
    }
    const at::Tensor tensor = at::empty(stored.shape, type->second);
    std::memcpy(tensor.data_ptr(), stored.bytes.data(), tensor.nbytes());
    return tensor.to(at::kFloat);
}

}  // namespace

std::shared_ptr<Parameter> make_parameter(std::string name, const at::Tensor& float32, at::ScalarType type,
                                          bool trained) {
    return std::make_shared<Parameter>(Parameter{std::move(name),
                                                 float32.to(type).detach().requires_grad_(trained),
                                                 trained ? float32 : at::Tensor()});
}

WeightLoader::WeightLoader(const fs::path& folder, Placement placement, const Parameters& shared)
    : folder_(folder), files_(TensorFiles::of_model(folder)), placement_(placement) {
    for (const auto& parameter : shared) {
        if (!parameter->trained()) shared_[parameter->name] = parameter;
    }
}

std::shared_ptr<Parameter> WeightLoader::matrix(const std::string& name, at::IntArrayRef shape) {
    return load(name, shape, placement_.matrix_type);
}

std::shared_ptr<Parameter> WeightLoader::float32(const std::string& name, at::IntArrayRef shape) {
    return load(name, shape, at::kFloat);
}

std::shared_ptr<Parameter> WeightLoader::load(const std::string& name, at::IntArrayRef shape,
                                              at::ScalarType type) {
    auto found = files_.tensors().find(prefix_ + name);
    if (found == files_.tensors().end()) found = files_.tensors().find(name);
    if (found == files_.tensors().end()) {
        throw InputError("", c10::str("The weights in ", folder_.string(), " have no tensor ", name, "."),
                         "Use a checkpoint that was saved for this task, with its head.");
    }
    const auto& [stored_name, stored] = *found;
    if (at::IntArrayRef(stored.shape) != shape) {
        throw InputError("",
                         c10::str("The tensor ", stored_name, " in ", folder_.string(), " has the shape ",
                                  at::IntArrayRef(stored.shape), ", and config.json calls for ", shape, "."),
                         "Use the config.json that was saved with these weights.");
    }
    pulse::tick();
    if (!trained_ && shared_.contains(stored_name)) return loaded_.emplace_back(shared_[stored_name]);
    return loaded_.emplace_back(
        make_parameter(stored_name, to_float32(stored_name, stored).to(placement_.device), type, trained_));
}

}  // namespace reins
