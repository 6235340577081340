#include "schema/config/live_settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "schema/config/config_file.h"
#include "schema/settings/settings.h"

namespace reins {

std::vector<Problem> check_live_change(const Json& config, const Json& requested) {
    const std::string hint = fmt::format("A live run can change {}.", fmt::join(kLiveSettings, " and "));
    if (!requested.is_object() || requested.empty()) return {{"", "No setting was specified.", hint}};
    std::vector<Problem> problems;
    for (const auto& [key, value] : requested.items()) {
        const Setting* setting = find_setting(key);
        if (setting == nullptr) {
            problems.push_back({key, "There is no such setting.", hint});
        } else if (std::find(kLiveSettings.begin(), kLiveSettings.end(), key) == kLiveSettings.end()) {
            problems.push_back({key, "This cannot change while the run is live.",
                                hint + (setting->is(kFixed) ? " For this, start a new run."
                                                            : " For this, stop it and resume with --set.")});
        } else if (find_value(config, key) == nullptr) {
            problems.push_back({key, "The run's algorithm does not use this setting.", "Remove it."});
        } else if (!setting->accepts(value)) {
            std::string text = to_line(value);
            text.pop_back();
            problems.push_back({key, fmt::format("{} is not allowed here.", text), setting->fix_for(value)});
        }
    }
    return problems;
}

}  // namespace reins
