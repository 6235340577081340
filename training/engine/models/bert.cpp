// BERT, RoBERTa and DistilBERT sequence classifiers: post-norm blocks, and a head on the first token. They
// differ mostly in their tensor names.
#include <ATen/ATen.h>

#include "engine/models/families.h"
#include "engine/models/layers.h"

namespace reins {
namespace {

struct EncoderNames {
    const char* blocks;
    const char* query;
    const char* key;
    const char* value;
    const char* attention_out;
    const char* attention_norm;
    const char* up;
    const char* down;
    const char* mlp_norm;
};

Unit encoder_block(const ModelInfo& info, WeightLoader& weights, const EncoderNames& names, int layer) {
    const std::string name = c10::str(info.type, ".", names.blocks, ".", layer, ".");
    const int64_t hidden_size = info.hidden_size;
    const Linear query_key_value(weights,
                                 {{name + names.query, hidden_size, hidden_size},
                                  {name + names.key, hidden_size, hidden_size},
                                  {name + names.value, hidden_size, hidden_size}},
                                 /*has_bias=*/true);
    const Linear attention_out(weights, name + names.attention_out, hidden_size, hidden_size);
    const LayerNorm attention_norm(weights, name + names.attention_norm, hidden_size, info.norm_epsilon);
    const Linear up(weights, name + names.up, hidden_size, info.intermediate_size);
    const Linear down(weights, name + names.down, info.intermediate_size, hidden_size);
    const LayerNorm mlp_norm(weights, name + names.mlp_norm, hidden_size, info.norm_epsilon);
    const Activation activation = parse_activation(info.activation);
    const Backend* backend = &weights.placement().backend();

    return {[=, num_heads = info.num_heads](const at::Tensor& input, const ForwardBatch& batch) {
                const at::Tensor attended = batch.attention->attend(
                    layer, split_heads(query_key_value(input), num_heads, num_heads), {}, 0);
                const at::Tensor hidden = attention_norm(input + attention_out(attended.flatten(1)));
                return mlp_norm(hidden + down(backend->activate(activation, up(hidden), /*is_gated=*/false)));
            },
            weights.take_loaded()};
}

void add_encoder(Model& model, WeightLoader& weights, TrainedParts trained, const EncoderNames& names) {
    const ModelInfo& info = model.info;
    weights.allow_prefix(info.type + ".");

    weights.set_trained(trained.embeddings);
    const std::string name = info.type + ".embeddings.";
    const Embedding token_embedding(weights, name + "word_embeddings", info.vocab_size, info.hidden_size);
    const Embedding position_embedding(weights, name + "position_embeddings",
                                       info.first_position + info.max_positions, info.hidden_size);
    const auto token_type_embedding =
        info.token_types > 0
            ? weights.float32(name + "token_type_embeddings.weight", {info.token_types, info.hidden_size})
            : nullptr;
    const LayerNorm norm(weights, name + "LayerNorm", info.hidden_size, info.norm_epsilon);
    model.units.push_back(
        {[=, first = info.first_position](const at::Tensor& /*hidden*/, const ForwardBatch& batch) {
             const at::Tensor sum =
                 token_embedding(batch.tokens) + position_embedding(batch.positions + first);
             return norm(token_type_embedding ? sum + token_type_embedding->value[0] : sum);
         },
         weights.take_loaded()});

    for (int layer = 0; layer < info.num_layers; ++layer) {
        weights.set_trained(layer >= info.num_layers - trained.top_layers);
        model.units.push_back(encoder_block(info, weights, names, layer));
    }
}

void add_encoder_head(Model& model, WeightLoader& weights, const char* pooler_name,
                      at::Tensor (*activation)(const at::Tensor&), const char* classifier_name) {
    const ModelInfo& info = model.info;
    const Linear pooler(weights, pooler_name, info.hidden_size, info.hidden_size);
    const Linear classifier(weights, classifier_name, info.hidden_size, std::ssize(info.labels));
    model.classify = [=](const at::Tensor& hidden, const std::vector<Segment>& segments) {
        return classifier(activation(pooler(first_tokens(hidden, segments)))).to(at::kFloat);
    };
}

}  // namespace

void build_bert(Model& model, WeightLoader& weights, TrainedParts trained) {
    add_encoder(model, weights, trained,
                {"encoder.layer", "attention.self.query", "attention.self.key", "attention.self.value",
                 "attention.output.dense", "attention.output.LayerNorm", "intermediate.dense", "output.dense",
                 "output.LayerNorm"});
    const bool is_bert = model.info.type == "bert";
    add_encoder_head(model, weights, is_bert ? "bert.pooler.dense" : "classifier.dense", at::tanh,
                     is_bert ? "classifier" : "classifier.out_proj");
}

void build_distilbert(Model& model, WeightLoader& weights, TrainedParts trained) {
    add_encoder(model, weights, trained,
                {"transformer.layer", "attention.q_lin", "attention.k_lin", "attention.v_lin",
                 "attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"});
    add_encoder_head(model, weights, "pre_classifier", at::relu, "classifier");
}

}  // namespace reins
