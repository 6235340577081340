// Loads a model's tensors onto a device, one at a time, from its files and its adapter's files.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "assets/adapters/adapter_plan.h"
#include "engine/backends/backend.h"
#include "engine/models/parameter.h"
#include "schema/ranks/token_budget.h"

namespace reins {

// `precision` is a setting's value, with auto already resolved.
inline at::ScalarType parse_dtype(const std::string& precision) {
    return precision == "bfloat16" ? at::kBFloat16 : at::kFloat;
}

struct Placement {
    at::Device device = at::kCPU;
    at::ScalarType compute_dtype = at::kFloat;  // for matmuls; everything else is float32
    bool nf4 = false;                           // for the blocks' frozen linear layers
    // Frozen weights that are stored in 16 bits stay in 16 bits, and are upcast at each use. This halves the
    // memory of a float32 model, changes no result, and is cheap unless the model generates.
    bool keeps_low_precision = false;
    Partition partition;
    const Backend* chosen_backend = nullptr;
    int64_t planned_micro_batch_tokens = 0;

    const Backend& backend() const {
        return chosen_backend != nullptr ? *chosen_backend : default_backend(device);
    }
    int64_t micro_batch_tokens() const {
        return planned_micro_batch_tokens > 0 ? planned_micro_batch_tokens
                                              : default_pass_tokens(device.is_cpu());
    }
};

struct LoraWeights {
    std::shared_ptr<Parameter> down;  // [rank, in]
    std::shared_ptr<Parameter> up;    // [out, rank]
    double scale = 0;
};

// Names are transformers' full tensor names. A missing tensor or a wrong shape throws InputError. Only a new
// adapter and the info's `new_tensors` are initialized instead of loaded. The head's last layer starts at
// zero.
class WeightLoader {
public:
    // Frozen base parameters in `shared` are reused instead of being loaded again.
    WeightLoader(const fs::path& folder, const ModelInfo& info, Placement placement,
                 const Parameters& shared);

    // In later loads, the adapter's saved tensors replace the model's.
    void use_adapter(const AdapterPlan& adapter, bool trained);
    // Whether the base tensors that are loaded next are trained.
    void set_trained(bool trained) { trained_ = trained; }

    bool has(const std::string& name) const;
    std::shared_ptr<Parameter> matrix(const std::string& name, at::IntArrayRef shape);
    std::shared_ptr<Parameter> float32(const std::string& name, at::IntArrayRef shape);
    // The weight of a block's linear layer, which may be quantized to NF4.
    std::shared_ptr<Parameter> linear(const ModuleShape& module);
    // An embedding or the output head: float32, unless it is frozen and 16 bits are lossless. For a tied
    // head, pass the embedding's name as `stored_as`.
    std::shared_ptr<Parameter> embedding_table(const std::string& name, at::IntArrayRef shape,
                                               const std::string& stored_as = "");
    // The adapter's LoRA weights for each module that has them. All down-projections are loaded first.
    std::vector<std::optional<LoraWeights>> lora_weights(const LinearGroup& modules);
    // Makes the parameters adjacent in memory for a fused matmul, unless one of them is shared with another
    // model.
    void fuse_storage(const Parameters& parameters) const;

    // Returns the parameters loaded since the last call.
    Parameters take_loaded() { return std::exchange(loaded_, {}); }
    const Placement& placement() const { return placement_; }

private:
    enum class Use { Float32, Matrix, Table, LinearOutIn, LinearInOut };

    std::shared_ptr<Parameter> load(const std::string& name, const std::string& stored_as,
                                    at::IntArrayRef shape, Use use);
    std::shared_ptr<Parameter> from_base(const StoredTensors::value_type& stored, Use use) const;
    std::shared_ptr<Parameter> for_adapter(const std::string& name, const at::Tensor& values, Use use);
    StoredTensors::const_iterator find(const std::string& name) const;
    const StoredTensors::value_type& require(const std::string& name, at::IntArrayRef shape) const;
    at::ScalarType dtype_for(Use use) const;

    fs::path folder_;
    TensorFiles files_;
    Placement placement_;
    std::map<std::string, std::shared_ptr<Parameter>> shared_;
    std::map<std::string, std::shared_ptr<Parameter>> loaded_by_name_;
    std::set<std::string> new_names_;
    std::string prefix_;
    AdapterPlan adapter_;
    bool adapter_trained_ = false;
    bool trained_ = false;
    Parameters loaded_;
};

}  // namespace reins
