#include "assets/models/families/bert_layout.h"

#include "assets/models/families/modules.h"

namespace reins::families {

ModelSpec read_bert_layout(const Json& config, const BertLayout& layout) {
    require_option(config, "position_embedding_type", "absolute");
    require_option(config, "is_decoder", false);
    const int hidden = config.value("hidden_size", 768);
    const int positions = config.value("max_position_embeddings", 512);
    ModelSpec spec;
    spec.num_layers = config.value("num_hidden_layers", 12);
    spec.hidden_size = hidden;
    spec.num_heads = config.value("num_attention_heads", 12);
    spec.intermediate_size = config.value("intermediate_size", 3072);
    spec.vocab_size = config.value("vocab_size", layout.vocab_size);
    spec.max_positions = positions - layout.first_position;
    spec.activation = config.value("hidden_act", "gelu");
    spec.norm_epsilon = config.value("layer_norm_eps", 1e-12);
    spec.is_encoder = true;
    use_multi_head_attention(spec);

    spec.tensor_prefix = layout.tensor_prefix;
    spec.ignored_buffers = {".position_ids", ".token_type_ids"};
    const std::string embeddings = layout.tensor_prefix + "embeddings.";
    spec.embedding.tokens = embeddings + "word_embeddings";
    spec.embedding.positions = embedding(embeddings + "position_embeddings", positions, hidden);
    spec.embedding.first_position = layout.first_position;
    if (const int types = config.value("type_vocab_size", 2); types > 0)
        spec.embedding.token_types = embedding(embeddings + "token_type_embeddings", types, hidden);
    spec.embedding.norm = layer_norm(embeddings + "LayerNorm", hidden);
    for (const std::string& layer : layer_prefixes(layout.tensor_prefix + "encoder.layer", spec.num_layers)) {
        spec.blocks.push_back(
            {.residual = Residual::PostNorm,
             .attention_norm = layer_norm(layer + "attention.output.LayerNorm", hidden),
             .attention = {.query_key_value = {linear(layer + "attention.self.query", hidden, hidden),
                                               linear(layer + "attention.self.key", hidden, hidden),
                                               linear(layer + "attention.self.value", hidden, hidden)},
                           .output = linear(layer + "attention.output.dense", hidden, hidden)},
             .mlp_norm = layer_norm(layer + "output.LayerNorm", hidden),
             .mlp = {.up = {linear(layer + "intermediate.dense", hidden, spec.intermediate_size)},
                     .down = linear(layer + "output.dense", spec.intermediate_size, hidden)}});
    }
    return spec;
}

}  // namespace reins::families
