#include "engine/models/model.h"

#include <c10/core/GradMode.h>

#include "assets/adapters/adapter_files.h"
#include "engine/models/families.h"
#include "engine/models/recompute.h"
#include "schema/ranks/heartbeat.h"

namespace reins {

at::Tensor Model::hidden_states(const PackedBatch& packed) const {
    heartbeat::count_tokens(packed.size());
    return hidden_states(
        {packed.tokens, packed.positions,
         std::make_shared<BatchAttention>(placement.backend(), packed, attention_options())});
}

AttentionOptions Model::attention_options() const {
    return {placement.device, placement.compute_dtype, info.head_dim, info.is_decoder()};
}

at::Tensor Model::hidden_states(ForwardBatch batch) const {
    if (rope_frequencies.defined()) {
        const at::Tensor angles = batch.positions.unsqueeze(1) * rope_frequencies;
        const auto scaled = [&](const at::Tensor& table) {
            return info.rope_scale == 1 ? table : table * info.rope_scale;
        };
        batch.rotary = {scaled(angles.cos()), scaled(angles.sin())};
    }
    if (gatherer) gatherer->begin_forward(c10::GradMode::is_enabled());
    at::Tensor hidden;
    for (const Unit& unit : units) {
        const bool recomputed =
            hidden.defined() && (gatherer || (gradient_checkpointing && c10::GradMode::is_enabled()));
        hidden = recomputed ? forward_for_recompute(unit, hidden, batch, gatherer.get())
                            : unit.forward(hidden, batch);
        heartbeat::tick();
        if (hidden.requires_grad())
            hidden.register_hook([](const at::Tensor& /*gradient*/) { heartbeat::tick(); });
    }
    return hidden;
}

Parameters Model::parameters() const {
    Parameters all;
    for (const Unit& unit : units) all.insert(all.end(), unit.parameters.begin(), unit.parameters.end());
    all.insert(all.end(), head_parameters.begin(), head_parameters.end());
    return all;
}

Model load_model(const fs::path& folder, const ModelInfo& info, Placement placement, TrainedParts trained,
                 const Parameters& shared, const std::optional<AdapterPlan>& adapter) {
    static const std::map<std::string, decltype(&build_gpt2)> builders = {{"gpt2", build_gpt2},
                                                                          {"llama", build_llama},
                                                                          {"mistral", build_llama},
                                                                          {"qwen2", build_llama},
                                                                          {"qwen3", build_llama},
                                                                          {"bert", build_bert},
                                                                          {"distilbert", build_distilbert},
                                                                          {"roberta", build_bert}};
    Model model{info, placement};
    if (adapter && adapter->vocab_size > 0) model.info.vocab_size = adapter->vocab_size;
    WeightLoader weights(folder, placement, shared);
    weights.initialize_new(info.new_tensors);
    if (adapter) weights.use_adapter(*adapter, trained.adapter);
    builders.at(info.type)(model, weights, trained);
    model.head_parameters = weights.take_loaded();
    const auto lora_count = std::ranges::count_if(
        model.parameters(), [](const auto& parameter) { return parameter->name.ends_with(kLoraUpSuffix); });
    TORCH_CHECK(!adapter || lora_count == std::ssize(adapter->lora_layers), "The builder of ", info.type,
                " skipped a layer of the adapter.");
    return model;
}

}  // namespace reins
