// Builds a model of any family from its spec: the embedding, the blocks, the final norm and the head.
#include <ATen/ATen.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "assets/adapters/adapter_files.h"
#include "engine/models/block.h"
#include "engine/models/layers.h"

namespace reins {
namespace {

// A pair of dimensions that is not rotated gets the frequency 0 and the scale 1.
void add_rope_tables(Model& model, const RopeSpec& rope) {
    const auto padded = [&](std::vector<float> values, float padding) {
        values.resize(model.info.head_dim / 2, padding);
        return at::tensor(values);
    };
    const at::Tensor frequencies = padded(rope.frequencies, 0);
    model.rope_frequencies = at::cat({-frequencies, frequencies}).to(model.placement.device);
    if (rope.scale == 1) return;
    const at::Tensor scales = padded(std::vector<float>(rope.frequencies.size(), rope.scale), 1);
    model.rope_scales = at::cat({scales, scales}).to(model.placement.device);
}

Unit load_embedding(WeightLoader& weights, const ModelSpec& model) {
    const EmbeddingSpec& spec = model.embedding;
    const Embedding tokens(weights, model.token_embedding());
    std::optional<Embedding> positions;
    if (spec.positions) positions.emplace(weights, *spec.positions);
    const auto token_types = spec.token_types ? weights.float32(spec.token_types->name + ".weight",
                                                                spec.token_types->weight_shape())
                                              : nullptr;
    const std::optional<Norm> norm = load_optional_norm(weights, spec.norm, model.norm_epsilon);
    return {[=, first = spec.first_position](const at::Tensor& /*hidden*/, const ForwardBatch& batch) {
                at::Tensor sum = tokens(batch.tokens);
                if (positions)
                    sum = sum + (*positions)(first == 0 ? batch.positions : batch.positions + first);
                if (token_types) sum = sum + token_types->value[0];
                return norm ? (*norm)(sum) : sum;
            },
            weights.take_loaded()};
}

void add_output_head(Model& model, WeightLoader& weights) {
    const ModelInfo& info = model.info;
    model.output_head.emplace(weights.embedding_table(kLmHeadWeight, {info.vocab_size, info.hidden_size},
                                                      info.tied_embeddings ? info.embedding_weight() : ""),
                              weights.placement(),
                              info.lm_head.is_centred ? OutputHead::Centre::Yes : OutputHead::Centre::No);
}

// Scores each sequence's last token.
void add_score_head(Model& model, WeightLoader& weights, const ModuleShape& layer) {
    const auto weight = weights.float32(layer.name + ".weight", layer.weight_shape());
    const std::string bias_name = layer.name + ".bias";
    const auto bias = weights.has(bias_name) ? weights.float32(bias_name, {layer.out}) : nullptr;
    model.score_tokens = [=](const at::Tensor& hidden) {
        return at::linear(hidden, weight->value, bias ? bias->value : at::Tensor());
    };
    model.classify = [score = model.score_tokens](const at::Tensor& hidden,
                                                  const std::vector<Segment>& segments) {
        return score(last_tokens(hidden, segments));
    };
}

void add_classifier_head(Model& model, WeightLoader& weights) {
    const ModelInfo& info = model.info;
    const std::vector<ModuleShape> layers = info.classifier_modules(std::ssize(info.labels));
    if (!info.classifier.pooler) return add_score_head(model, weights, layers.back());
    const Linear pooler(weights, {layers.front()});
    const Linear classifier(weights, {layers.back()});
    const bool uses_tanh = info.classifier.pooler->activation == PoolerSpec::Activation::Tanh;
    model.classify = [=](const at::Tensor& hidden, const std::vector<Segment>& segments) {
        const at::Tensor pooled = pooler(first_tokens(hidden, segments));
        return classifier(uses_tanh ? pooled.tanh() : pooled.relu()).to(at::kFloat);
    };
}

void add_units_and_head(Model& model, WeightLoader& weights, TrainedParts trained) {
    const ModelInfo& info = model.info;
    weights.set_trained(trained.embeddings);
    model.units.push_back(load_embedding(weights, info));

    for (int layer = 0; layer < info.num_layers; ++layer) {
        weights.set_trained(layer >= info.num_layers - trained.top_layers);
        model.units.push_back(load_block(weights, info, layer));
    }

    weights.set_trained(trained.top_layers > 0);
    if (info.final_norm) {
        const Norm norm(weights, *info.final_norm, info.norm_epsilon);
        model.units.push_back(
            {[=](const at::Tensor& hidden, const ForwardBatch& /*batch*/) { return norm(hidden); },
             weights.take_loaded()});
    }

    if (info.role == ModelRole::Policy) {
        weights.set_trained(trained.embeddings);
        add_output_head(model, weights);
    } else {
        add_classifier_head(model, weights);
    }
    model.head_parameters = weights.take_loaded();
}

}  // namespace

Model load_model(const fs::path& folder, const ModelInfo& info, Placement placement, TrainedParts trained,
                 const Parameters& shared, const std::optional<AdapterPlan>& adapter) {
    Model model{info, placement};
    if (adapter && adapter->vocab_size > 0) model.info.vocab_size = adapter->vocab_size;
    WeightLoader weights(folder, info, placement, shared);
    if (adapter) weights.use_adapter(*adapter, trained.adapter);
    add_units_and_head(model, weights, trained);
    if (info.rope) add_rope_tables(model, *info.rope);
    const auto lora_count = std::ranges::count_if(
        model.parameters(), [](const auto& parameter) { return parameter->name.ends_with(kLoraUpSuffix); });
    TORCH_CHECK(!adapter || lora_count == std::ssize(adapter->lora_layers),
                "The model lacks a layer of the adapter.");
    return model;
}

}  // namespace reins
