// A model's tensors, and the loader that brings them from safetensors to a device.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hub/safetensors.h"

namespace reins {

struct Parameter {
    std::string name;  // as in the model's files
    at::Tensor value;  // what the model computes with; a leaf of the graph if it is trained
    // The float32 copy that the optimizer changes; undefined if frozen. A float32 value shares its memory.
    at::Tensor master;

    bool trained() const { return master.defined(); }
};

using Parameters = std::vector<std::shared_ptr<Parameter>>;

std::shared_ptr<Parameter> make_parameter(std::string name, const at::Tensor& float32, at::ScalarType type,
                                          bool trained);

struct Placement {
    at::Device device = at::kCPU;
    at::ScalarType matrix_type = at::kFloat;  // all else is float32
};

class WeightLoader {
public:
    // Frozen parameters among `shared` are used instead of loading them again.
    WeightLoader(const fs::path& folder, Placement placement, const Parameters& shared = {});

    // Files differ in whether names start with the model's prefix, such as "transformer.".
    void allow_prefix(std::string prefix) { prefix_ = std::move(prefix); }
    // Whether what is loaded from now on is trained.
    void set_trained(bool trained) { trained_ = trained; }

    // A missing tensor, or another shape, throws InputError. Nothing is ever initialised at random.
    std::shared_ptr<Parameter> matrix(const std::string& name, at::IntArrayRef shape);
    std::shared_ptr<Parameter> float32(const std::string& name, at::IntArrayRef shape);

    // Those loaded since the last call.
    Parameters take_loaded() { return std::exchange(loaded_, {}); }
    const Placement& placement() const { return placement_; }

private:
    std::shared_ptr<Parameter> load(const std::string& name, at::IntArrayRef shape, at::ScalarType type);

    fs::path folder_;
    TensorFiles files_;
    Placement placement_;
    std::map<std::string, std::shared_ptr<Parameter>> shared_;
    std::string prefix_;
    bool trained_ = false;
    Parameters loaded_;
};

}  // namespace reins
