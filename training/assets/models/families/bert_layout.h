// The encoder that BERT and RoBERTa share: learned positions, token types and post-norm blocks.
#pragma once

#include <string>

#include "assets/models/model_spec.h"
#include "base/json/json.h"

namespace reins::families {

struct BertLayout {
    std::string tensor_prefix;
    int vocab_size = 0;  // the config class's default
    int first_position = 0;
};

// Leaves the classifier's head to the caller.
ModelSpec read_bert_layout(const Json& config, const BertLayout& layout);

}  // namespace reins::families
