// DistilBERT as a sequence classifier: norms after each branch, and a head on the first token.
#include <ATen/ATen.h>

#include "models/families.h"
#include "models/layers.h"

namespace reins {
namespace {

Unit distilbert_block(const ModelInfo& info, WeightLoader& weights, int layer) {
    const std::string name = "transformer.layer." + std::to_string(layer);
    const int64_t width = info.width;
    const Linear query(weights, name + ".attention.q_lin", width, width);
    const Linear key(weights, name + ".attention.k_lin", width, width);
    const Linear value(weights, name + ".attention.v_lin", width, width);
    const Linear attention_out(weights, name + ".attention.out_lin", width, width);
    const LayerNorm attention_norm(weights, name + ".sa_layer_norm", width, info.norm_epsilon);
    const Linear up(weights, name + ".ffn.lin1", width, info.inner_width);
    const Linear down(weights, name + ".ffn.lin2", info.inner_width, width);
    const LayerNorm feed_norm(weights, name + ".output_layer_norm", width, info.norm_epsilon);
    const Activation activation = activation_named(info.activation);

    return {[=, heads = info.heads](const at::Tensor& input, const Pass& pass) {
                const auto by_head = [&](const Linear& project) {
                    return project(input).unflatten(1, {heads, -1});
                };
                const at::Tensor attended =
                    pass.attention.attend(layer, by_head(query), by_head(key), by_head(value));
                const at::Tensor hidden = attention_norm(input + attention_out(attended.flatten(1)));
                return feed_norm(hidden + down(activation(up(hidden))));
            },
            weights.take_loaded()};
}

}  // namespace

void build_distilbert(Model& model, WeightLoader& weights, Trained trained) {
    const ModelInfo& info = model.info;
    weights.allow_prefix("distilbert.");

    weights.set_trained(trained.embeddings);
    const auto words = weights.float32("embeddings.word_embeddings.weight", {info.vocabulary, info.width});
    const auto places = weights.float32("embeddings.position_embeddings.weight", {info.context, info.width});
    const LayerNorm norm(weights, "embeddings.LayerNorm", info.width, info.norm_epsilon);
    model.units.push_back({[=](const at::Tensor& /*hidden*/, const Pass& pass) {
                               return norm(at::embedding(words->value, pass.tokens) +
                                           at::embedding(places->value, pass.positions));
                           },
                           weights.take_loaded()});

    for (int layer = 0; layer < info.layers; ++layer) {
        weights.set_trained(layer >= info.layers - trained.top_layers);
        model.units.push_back(distilbert_block(info, weights, layer));
    }

    const Linear pool(weights, "pre_classifier", info.width, info.width);
    const Linear labels(weights, "classifier", info.width, std::ssize(info.labels));
    model.classify = [=](const at::Tensor& hidden, const std::vector<Segment>& segments) {
        std::vector<int64_t> firsts(segments.size());
        std::ranges::transform(segments, firsts.begin(), &Segment::start);
        return labels(at::relu(pool(hidden.index_select(0, index_tensor(firsts, hidden.device())))));
    };
}

}  // namespace reins
