// The loader that brings a model's tensors to a device, one at a time, from its files and its adapter's.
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

// `precision` is a setting's value, with auto settled.
inline at::ScalarType matrix_type_named(const std::string& precision) {
    return precision == "bfloat16" ? at::kBFloat16 : at::kFloat;
}

struct Placement {
    at::Device device = at::kCPU;
    at::ScalarType matrix_type = at::kFloat;  // all else is computed in float32
    bool nf4 = false;                         // for the blocks' frozen linear layers
    // Frozen weights that are stored in 16 bits stay so, and are widened at each use. It halves the memory
    // of a float32 model, changes no result, and costs little unless the model generates.
    bool keeps_narrow = false;
    Partition partition;
    const Backend* chosen_backend = nullptr;
    int64_t planned_pass_tokens = 0;

    const Backend& backend() const {
        return chosen_backend != nullptr ? *chosen_backend : default_backend(device);
    }
    int64_t pass_tokens() const {
        return planned_pass_tokens > 0 ? planned_pass_tokens : default_pass_tokens(device.is_cpu());
    }
};

enum class MatrixLayout { OutIn, InOut };  // GPT-2 stores its matrices as [in, out]

struct LinearShape {
    std::string name;
    int64_t in = 0;
    int64_t out = 0;
};

struct LowRank {
    std::shared_ptr<Parameter> down;  // [rank, in]
    std::shared_ptr<Parameter> up;    // [out, rank]
    double scale = 0;
};

// Names are transformers' full ones. A missing tensor, or another shape, throws InputError: but for a new
// adapter and what start_anew() names, nothing is ever initialised at random.
class WeightLoader {
public:
    // The frozen base parameters among `shared` are used instead of loading them again.
    WeightLoader(const fs::path& folder, Placement placement, const Parameters& shared = {});

    // From now on the adapter's own tensors stand in for the model's.
    void use_adapter(const AdapterPlan& adapter, bool trained);
    // These tensors of a head are made, not read: its last layer as zeros.
    void start_anew(std::set<std::string> names) { new_ = std::move(names); }
    // Files differ in whether names start with the model's prefix, such as "transformer.".
    void allow_prefix(std::string prefix) { prefix_ = std::move(prefix); }
    // Whether what is loaded of the base from now on is trained.
    void set_trained(bool trained) { trained_ = trained; }

    bool has(const std::string& name) const;
    std::shared_ptr<Parameter> matrix(const std::string& name, at::IntArrayRef shape);
    std::shared_ptr<Parameter> float32(const std::string& name, at::IntArrayRef shape);
    // A block's linear layer, which may come as NF4.
    std::shared_ptr<Parameter> linear(const std::string& name, int64_t in, int64_t out, MatrixLayout layout);
    // An embedding or the output head: float32, unless it is frozen and fewer bits lose nothing. A head that
    // is tied gives the embedding's name as `stored_as`.
    std::shared_ptr<Parameter> table(const std::string& name, at::IntArrayRef shape,
                                     const std::string& stored_as = "");
    // The adapter's pair for each module, where it has one. All down-projections are loaded first.
    std::vector<std::optional<LowRank>> low_rank(const std::vector<LinearShape>& modules);
    // Lays parameters side by side for a fused product, unless another model has laid out one of them.
    void join(const Parameters& parameters) const;

    // Those loaded since the last call.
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
    at::ScalarType type_for(Use use) const;

    fs::path folder_;
    TensorFiles files_;
    Placement placement_;
    std::map<std::string, std::shared_ptr<Parameter>> shared_;
    std::map<std::string, std::shared_ptr<Parameter>> own_;
    std::set<std::string> new_;
    AdapterPlan adapter_;
    bool adapter_trained_ = false;
    std::string prefix_;
    bool trained_ = false;
    Parameters loaded_;
};

}  // namespace reins
