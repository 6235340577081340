#include "assets/examples/trajectory.h"

namespace reins {

Tokens Trajectory::tokens() const {
    Tokens all = prompt;
    all.insert(all.end(), response.begin(), response.end());
    return all;
}

Tokens Trajectory::targets() const {
    Tokens selected;
    for (size_t i = 0; i < loss_mask.size(); ++i) {
        if (loss_mask[i]) selected.push_back(response[i]);
    }
    return selected;
}

Trajectory single_turn(Tokens prompt, Tokens response) {
    std::vector<bool> loss_mask(response.size(), true);
    return {std::move(prompt), std::move(response), std::move(loss_mask)};
}

}  // namespace reins
