#include "app/inspect/win_rate.h"

#include <algorithm>
#include <cmath>

namespace reins::app {
namespace {

// `leads(one, other)` says that `one` is on the counted side, and `other` on the opposite side.
template <typename Leads>
WinRate count_wins(const std::vector<Judgement>& judgements, const Leads& leads) {
    WinRate result;
    for (const Judgement& each : judgements) {
        const bool won = leads(each.chosen, each.rejected);
        if (won || leads(each.rejected, each.chosen))
            ++(each.is_tie ? result.ties : won ? result.wins : result.losses);
    }
    return result;
}

}  // namespace

double WinRate::rate() const {
    return (static_cast<double>(wins) + static_cast<double>(ties) / 2) / static_cast<double>(total());
}

Interval wilson_interval(const WinRate& result) {
    if (result.total() == 0) return {};
    constexpr double z = 1.959963984540054;
    const auto n = static_cast<double>(result.total());
    const double p = result.rate();
    const double center = (n * p + z * z / 2) / (n + z * z);
    const double radius = z * std::sqrt(n * p * (1 - p) + z * z / 4) / (n + z * z);
    return {std::max(0.0, center - radius), std::min(1.0, center + radius)};
}

WinRate run_against_run(const std::vector<Judgement>& judgements, const std::string& run,
                        const std::string& other) {
    return count_wins(judgements, [&](const ResponseSource& a, const ResponseSource& b) {
        return a.run == run && b.run == other;
    });
}

WinRate later_against_earlier(const std::vector<Judgement>& judgements, const std::string& run) {
    return count_wins(judgements, [&](const ResponseSource& a, const ResponseSource& b) {
        return a.run == run && b.run == run && a.step > b.step;
    });
}

WinRate higher_against_lower_reward(const std::vector<Judgement>& judgements, const std::string& run) {
    return count_wins(judgements, [&](const ResponseSource& a, const ResponseSource& b) {
        return a.run == run && b.run == run && a.step == b.step && b.reward && a.reward > b.reward;
    });
}

}  // namespace reins::app
