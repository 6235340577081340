// DistilBERT, as a sequence classifier: learned positions and post-norm blocks, without token types.
#include "assets/models/families/families.h"
#include "assets/models/families/modules.h"

namespace reins::families {
namespace {

ModelSpec read_distilbert(const Json& config) {
    const int hidden = config.value("hidden_size", config.value("dim", 768));
    ModelSpec spec;
    spec.num_layers = config.value("num_hidden_layers", config.value("n_layers", 6));
    spec.hidden_size = hidden;
    spec.num_heads = config.value("num_attention_heads", config.value("n_heads", 12));
    spec.intermediate_size = config.value("hidden_dim", 3072);
    spec.vocab_size = config.value("vocab_size", 30522);
    spec.max_positions = config.value("max_position_embeddings", 512);
    spec.activation = config.value("activation", "gelu");
    spec.norm_epsilon = 1e-12;
    spec.is_encoder = true;
    use_multi_head_attention(spec);

    spec.tensor_prefix = "distilbert.";
    spec.ignored_buffers = {".position_ids", ".token_type_ids"};
    spec.embedding.tokens = "distilbert.embeddings.word_embeddings";
    spec.embedding.positions =
        embedding("distilbert.embeddings.position_embeddings", spec.max_positions, hidden);
    spec.embedding.norm = layer_norm("distilbert.embeddings.LayerNorm", hidden);
    for (const std::string& layer : layer_prefixes("distilbert.transformer.layer", spec.num_layers)) {
        spec.blocks.push_back(
            {.residual = Residual::PostNorm,
             .attention_norm = layer_norm(layer + "sa_layer_norm", hidden),
             .attention = {.query_key_value = {linear(layer + "attention.q_lin", hidden, hidden),
                                               linear(layer + "attention.k_lin", hidden, hidden),
                                               linear(layer + "attention.v_lin", hidden, hidden)},
                           .output = linear(layer + "attention.out_lin", hidden, hidden)},
             .mlp_norm = layer_norm(layer + "output_layer_norm", hidden),
             .mlp = {.up = {linear(layer + "ffn.lin1", hidden, spec.intermediate_size)},
                     .down = linear(layer + "ffn.lin2", spec.intermediate_size, hidden)}});
    }
    spec.classifier.pooler = PoolerSpec{"pre_classifier", PoolerSpec::Activation::Relu};
    spec.classifier.output = "classifier";
    spec.classifier.modules_to_save = {"pre_classifier", "classifier"};
    return spec;
}

}  // namespace

ModelFamily distilbert() {
    return {.class_prefix = "DistilBert", .lora_targets = {"q_lin", "v_lin"}, .read = read_distilbert};
}

}  // namespace reins::families
