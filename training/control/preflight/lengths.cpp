#include "control/preflight/lengths.h"

#include <algorithm>
#include <cmath>

namespace reins {

int64_t Lengths::count() const {
    int64_t rows = 0;
    for (const auto& entry : counts_) rows += entry.second;
    return rows;
}

double Lengths::mean() const {
    double sum = 0;
    for (const auto& [length, times] : counts_) sum += static_cast<double>(length * times);
    return empty() ? 0 : sum / static_cast<double>(count());
}

// Two deviations above the mean, or else the longest row among usual ones.
double Lengths::unlucky_sum(double samples, double repeats) const {
    if (empty()) return 0;
    const double usual = mean();
    const auto most = static_cast<double>(longest());
    double squares = 0;
    for (const auto& [length, times] : counts_)
        squares += std::pow(static_cast<double>(length) - usual, 2) * static_cast<double>(times);
    const double alike = std::min(samples, repeats);
    const double deviation = std::sqrt(squares / static_cast<double>(count()) * samples * alike);
    return std::min(samples * most, samples * usual + std::max(2 * deviation, alike * (most - usual)));
}

Histogram Lengths::histogram() const {
    constexpr int64_t most_bins = 32;
    Histogram bins;
    while (longest() / bins.width >= most_bins) bins.width *= 2;
    bins.counts.resize(empty() ? 0 : longest() / bins.width + 1);
    for (const auto& [length, times] : counts_) bins.counts[length / bins.width] += times;
    return bins;
}

}  // namespace reins
