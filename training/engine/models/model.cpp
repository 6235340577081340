#include "engine/models/model.h"

#include <c10/core/GradMode.h>

#include "assets/adapters/adapter_files.h"
#include "engine/models/families.h"
#include "engine/models/recompute.h"
#include "schema/ranks/heartbeat.h"

namespace reins {

at::Tensor Model::hidden_states(const Packed& packed) const {
    pulse::count_tokens(packed.size());
    return hidden_states({packed.tokens, packed.positions,
                          std::make_shared<BatchAttention>(placement.backend(), packed, attention_kind())});
}

AttentionKind Model::attention_kind() const {
    return {placement.device, placement.matrix_type, info.head_width, info.is_decoder()};
}

at::Tensor Model::hidden_states(Pass pass) const {
    if (rope_frequencies.defined()) {
        const at::Tensor angles = pass.positions.unsqueeze(1) * rope_frequencies;
        const auto scaled = [&](const at::Tensor& wave) {
            return info.rope_scale == 1 ? wave : wave * info.rope_scale;
        };
        pass.rotary = {scaled(angles.cos()), scaled(angles.sin())};
    }
    if (gatherer) gatherer->begin_pass(c10::GradMode::is_enabled());
    at::Tensor hidden;
    for (const Unit& unit : units) {
        const bool recomputed = hidden.defined() && (gatherer || (recomputes && c10::GradMode::is_enabled()));
        hidden = recomputed ? forward_for_recompute(unit, hidden, pass, gatherer.get())
                            : unit.forward(hidden, pass);
        pulse::tick();
        if (hidden.requires_grad())
            hidden.register_hook([](const at::Tensor& /*gradient*/) { pulse::tick(); });
    }
    return hidden;
}

Parameters Model::parameters() const {
    Parameters all;
    for (const Unit& unit : units) all.insert(all.end(), unit.parameters.begin(), unit.parameters.end());
    all.insert(all.end(), head_parameters.begin(), head_parameters.end());
    return all;
}

Model load_model(const fs::path& folder, const ModelInfo& info, Placement placement, Trained trained,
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
    if (adapter && adapter->vocabulary > 0) model.info.vocabulary = adapter->vocabulary;
    WeightLoader weights(folder, placement, shared);
    weights.start_anew(info.new_tensors);
    if (adapter) weights.use_adapter(*adapter, trained.adapter);
    builders.at(info.type)(model, weights, trained);
    model.head_parameters = weights.take_loaded();
    const auto pairs = std::ranges::count_if(
        model.parameters(), [](const auto& parameter) { return parameter->name.ends_with(kLoraUpSuffix); });
    TORCH_CHECK(!adapter || pairs == std::ssize(adapter->low_rank), "The builder of ", info.type,
                " skipped a layer of the adapter.");
    return model;
}

}  // namespace reins
