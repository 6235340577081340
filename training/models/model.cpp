#include "models/model.h"

#include "contract/pulse.h"
#include "models/families.h"

namespace reins {

at::Tensor Model::hidden_states(const Pass& pass) const {
    at::Tensor hidden;
    for (const Unit& unit : units) {
        hidden = unit.forward(hidden, pass);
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
                 const Parameters& shared) {
    static const std::map<std::string, decltype(&build_gpt2)> builders = {{"gpt2", build_gpt2},
                                                                          {"distilbert", build_distilbert}};
    Model model{info, placement};
    WeightLoader weights(folder, placement, shared);
    builders.at(info.type)(model, weights, trained);
    model.head_parameters = weights.take_loaded();
    return model;
}

}  // namespace reins
