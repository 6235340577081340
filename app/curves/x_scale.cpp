#include "app/curves/x_scale.h"

#include <algorithm>

namespace reins::app {

XScale::XScale(const MetricHistory& history, XUnit unit)
    : sums_(unit == XUnit::Seconds  ? &history.seconds()
            : unit == XUnit::Tokens ? &history.tokens()
                                    : nullptr) {}

double XScale::interpolate(const QList<double>& from, const QList<double>& to, double at) {
    if (from.isEmpty() || from.back() <= 0) return 0;
    if (at <= 0 || at >= from.back()) return at * to.back() / from.back();
    // Fast path: if every step has a record, index directly instead of searching.
    if (const double offset = at - from.front(); offset >= 0 && offset < static_cast<double>(from.size())) {
        if (const auto i = static_cast<qsizetype>(offset); from[i] == at) return to[i];
    }
    const qsizetype i = std::lower_bound(from.begin(), from.end() - 1, at) - from.begin();
    const double from_before = i > 0 ? from[i - 1] : 0;
    const double to_before = i > 0 ? to[i - 1] : 0;
    return to_before + (to[i] - to_before) * (at - from_before) / (from[i] - from_before);
}

}  // namespace reins::app
