// What a model's config.json says, in the same words for every family.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "contract/files.h"
#include "contract/json.h"

namespace reins {

enum class ModelRole { Policy, Classifier };

struct ModelInfo {
    std::string type;  // model_type
    int layers = 0;
    int width = 0;
    int heads = 0;
    int inner_width = 0;  // of the feed-forward layers
    int vocabulary = 0;
    int context = 0;  // positions
    std::string activation;
    double norm_epsilon = 0;
    bool tied_embeddings = false;
    std::vector<int32_t> end_tokens;
    std::vector<std::string> labels;        // of a classifier, by index
    std::vector<std::string> head_tensors;  // that a checkpoint saved for another task would lack

    // Without biases and norms, which are under a thousandth.
    int64_t layer_parameters() const;
    int64_t embedding_parameters() const;
};

// Throws InputError for a family, or an option of it, that Reins cannot run in this role.
ModelInfo read_model_info(const fs::path& folder, ModelRole role);

}  // namespace reins
