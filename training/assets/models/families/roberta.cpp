// RoBERTa, as a sequence classifier: BERT's layout, with positions that start after the pad token's id.
#include "assets/models/families/bert_layout.h"
#include "assets/models/families/config_options.h"
#include "assets/models/families/families.h"

namespace reins::families {
namespace {

ModelSpec read_roberta(const Json& config) {
    const int first_position = option_or(config, "pad_token_id", 1) + 1;
    ModelSpec spec = read_bert_layout(
        config, {.tensor_prefix = "roberta.", .vocab_size = 50265, .first_position = first_position});
    spec.classifier.pooler = PoolerSpec{"classifier.dense", PoolerSpec::Activation::Tanh};
    spec.classifier.output = "classifier.out_proj";
    spec.classifier.modules_to_save = {"classifier"};
    return spec;
}

}  // namespace

ModelFamily roberta() {
    return {.class_prefix = "Roberta", .lora_targets = {"query", "value"}, .read = read_roberta};
}

}  // namespace reins::families
