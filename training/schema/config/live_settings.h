// The settings that can change while a run trains, and the checks on such a change.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

// Trainer::change_settings() applies each.
inline constexpr std::array kLiveSettings = {"optimizer.lr", "algorithm.kl.coef"};

// `requested` maps dotted keys to new values. `config` is the run's configuration.
std::vector<Problem> check_live_change(const Json& config, const Json& requested);

}  // namespace reins
