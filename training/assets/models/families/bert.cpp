// BERT, as a sequence classifier.
#include "assets/models/families/bert_layout.h"
#include "assets/models/families/families.h"

namespace reins::families {
namespace {

ModelSpec read_bert(const Json& config) {
    ModelSpec spec = read_bert_layout(config, {.tensor_prefix = "bert.", .vocab_size = 30522});
    spec.classifier.pooler = PoolerSpec{"bert.pooler.dense", PoolerSpec::Activation::Tanh};
    spec.classifier.output = "classifier";
    spec.classifier.modules_to_save = {"pooler", "classifier"};
    return spec;
}

}  // namespace

ModelFamily bert() {
    return {.class_prefix = "Bert", .lora_targets = {"query", "value"}, .read = read_bert};
}

}  // namespace reins::families
