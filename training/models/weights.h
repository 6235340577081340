// A model's tensors, and the loader that brings them to a device from its files and its adapter's.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hub/adapter_plan.h"

namespace reins {

struct Parameter {
    std::string name;  // as in the model's files, or for an adapter's own as in PEFT's
    at::Tensor value;  // what the model computes with; a leaf of the graph if it is trained
    // The float32 copy that the optimizer changes; undefined if frozen. A float32 value shares its memory.
    at::Tensor master;
    at::Tensor nf4_scales;   // if defined, `value` holds the NF4 codes of an [out, in] matrix
    at::Tensor head_matrix;  // what the output head multiplies by, if this is its weight

    bool trained() const { return master.defined(); }
};

using Parameters = std::vector<std::shared_ptr<Parameter>>;

std::shared_ptr<Parameter> make_parameter(std::string name, const at::Tensor& float32, at::ScalarType type,
                                          bool trained);

// The memory that they take, counting what is shared once.
int64_t bytes_held(const Parameters& parameters);

struct Placement {
    at::Device device = at::kCPU;
    at::ScalarType matrix_type = at::kFloat;  // all else is computed in float32
    bool nf4 = false;                         // for the blocks' frozen linear layers
    // Frozen weights that are stored in 16 bits stay so, and are widened at each use. It halves the memory
    // of a float32 model, changes no result, and costs little unless the model generates.
    bool keeps_narrow = false;
};

enum class MatrixLayout { OutIn, InOut };  // GPT-2 stores its matrices as [in, out]

struct LowRank {
    std::shared_ptr<Parameter> down;  // [rank, in]
    std::shared_ptr<Parameter> up;    // [out, rank]
    double scale = 0;
};

// Names are transformers' full ones. A missing tensor, or another shape, throws InputError: but for a new
// adapter, nothing is ever initialised at random.
class WeightLoader {
public:
    // The frozen base parameters among `shared` are used instead of loading them again.
    WeightLoader(const fs::path& folder, Placement placement, const Parameters& shared = {});

    // From now on the adapter's own tensors stand in for the model's.
    void use_adapter(const AdapterPlan& adapter, bool trained);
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
    std::optional<LowRank> low_rank(const std::string& module, int64_t in, int64_t out);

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
    AdapterPlan adapter_;
    bool adapter_trained_ = false;
    std::string prefix_;
    bool trained_ = false;
    Parameters loaded_;
};

}  // namespace reins
