// Matches the tensors in a model's files to the modules of its spec.
#pragma once

#include <string>
#include <vector>

#include "assets/models/model_info.h"
#include "formats/tensors/safetensors.h"

namespace reins {

// Opens a model's weights, with the output head as lm_head. A tied matrix that is stored only as the head
// gets the embedding's name.
TensorFiles open_model_weights(const fs::path& folder, const ModelSpec& spec);

// The names that a tensor may have in a file, apart from the prefix.
std::vector<std::string> tensor_name_variants(const std::string& name);
// Finds a tensor under any variant of its full name, with or without the spec's `tensor_prefix`.
StoredTensors::const_iterator find_stored_tensor(const StoredTensors& stored, const std::string& prefix,
                                                 const std::string& name);

// Throws InputError if the weights in `folder` lack the classifier's head or do not belong to config.json.
// `model` is the name to report.
void check_stored_weights(const std::string& model, const fs::path& folder, const ModelInfo& info);

}  // namespace reins
