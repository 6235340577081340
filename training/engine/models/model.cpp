#include "engine/models/model.h"

#include <c10/core/GradMode.h>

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
            return rope_scales.defined() ? table * rope_scales : table;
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

}  // namespace reins
