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

// The larger of two standard deviations above the mean, and the longest row among average ones.
double Lengths::pessimistic_sum(double samples, double repeats) const {
    if (empty()) return 0;
    const double average = mean();
    const auto maximum = static_cast<double>(longest());
    double squares = 0;
    for (const auto& [length, times] : counts_)
        squares += std::pow(static_cast<double>(length) - average, 2) * static_cast<double>(times);
    const double same_row = std::min(samples, repeats);
    const double deviation = std::sqrt(squares / static_cast<double>(count()) * samples * same_row);
    return std::min(samples * maximum,
                    samples * average + std::max(2 * deviation, same_row * (maximum - average)));
}

Histogram Lengths::histogram() const {
    constexpr int64_t max_bins = 32;
    Histogram bins{.mean = mean(), .longest = longest()};
    while (longest() / bins.width >= max_bins) bins.width *= 2;
    bins.counts.resize(empty() ? 0 : longest() / bins.width + 1);
    for (const auto& [length, times] : counts_) bins.counts[length / bins.width] += times;
    return bins;
}

}  // namespace reins
