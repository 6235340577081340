#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "control/alerts/rules.h"

namespace reins {
namespace {

struct Drift {
    double from = 0;
    double to = 0;
    double deviations = 0;  // in standard deviations; negative for a fall
};

enum class DriftScale { Linear, Logarithmic };

double median_of_three(double a, double b, double c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// Healthy learning moves these metrics by far more than their noise, so the standard deviation has a floor.
std::optional<Drift> drift_of(const MetricTraces& run, const std::string& metric, DriftScale scale,
                              double min_deviation) {
    const MetricTrace& trace = run[metric];
    const std::optional<double> now = run.now(metric);
    std::array<double, 5> start{};
    if (!now || trace.size() <= start.size()) return std::nullopt;
    const auto scaled = [scale](double value) {
        return scale == DriftScale::Linear ? value : std::log(std::max(value, 1e-9));
    };
    for (size_t i = 0; i < start.size(); ++i) start.at(i) = scaled(trace.value(i));
    // Second differences remove a trend, so a collapse that begins at once is not mistaken for noise.
    const auto second_difference = [&](size_t i) {
        return std::abs(start.at(i) - 2 * start.at(i + 1) + start.at(i + 2));
    };
    constexpr double median_for_unit_noise = 1.652;  // 0.6745 √6
    const double noise = median_of_three(second_difference(0), second_difference(1), second_difference(2)) /
                         median_for_unit_noise;
    const double from = median_of_three(trace.value(0), trace.value(1), trace.value(2));
    return Drift{from, *now, (scaled(*now) - scaled(from)) / std::max(noise, min_deviation)};
}

}  // namespace

std::optional<Symptom> length_drift(const MetricTraces& run, const AlertSettings& settings) {
    const char* metric = "response/length";
    const auto drift = drift_of(run, metric, DriftScale::Logarithmic, std::numbers::ln2 / 3);
    if (!drift || !settings.length_drift || std::abs(drift->deviations) <= *settings.length_drift)
        return std::nullopt;
    const bool grew = drift->deviations > 0;
    return Symptom{
        metric, grew ? "algorithm.length_penalty" : "algorithm.score.center",
        fmt::format(
            "Responses have {} from {:.1f} to {:.1f} tokens. {}", grew ? "grown" : "shrunk", drift->from,
            drift->to,
            grew ? "The rewards likely favour length itself. Set algorithm.length_penalty."
                 : "Ending early is likely favoured, as it avoids low rewards and the KL penalty. Turn "
                   "algorithm.score.center on, or reward length.")};
}

std::optional<Symptom> entropy_collapse(const MetricTraces& run, const AlertSettings& settings) {
    const char* metric = "policy/entropy";
    const auto drift = drift_of(run, metric, DriftScale::Logarithmic, 2 * std::numbers::ln2 / 3);
    if (!drift || !settings.entropy_collapse || -drift->deviations <= *settings.entropy_collapse)
        return std::nullopt;
    // An answer of a few tokens has one correct form, so low entropy is expected.
    constexpr double short_answer = 4;
    if (const MetricTrace& length = run["response/length"];
        length.size() > 0 && length.value(0) <= short_answer)
        return std::nullopt;
    return Symptom{
        metric, "optimizer.lr",
        fmt::format("Entropy has collapsed: from {:.2f} to {:.2f} nats per token. The policy has converged "
                    "on a few responses, and no longer explores. Lower optimizer.lr, or raise "
                    "algorithm.kl.coef.",
                    drift->from, drift->to)};
}

std::optional<Symptom> repetition(const MetricTraces& run, const AlertSettings& settings) {
    const char* metric = "response/repetition";
    const auto drift = drift_of(run, metric, DriftScale::Linear, 0.05);
    if (!drift || !settings.repetition || drift->deviations <= *settings.repetition) return std::nullopt;
    return Symptom{
        metric, "algorithm.kl.coef",
        fmt::format("Responses repeat themselves: {:.0f}% of their text, up from {:.0f}%. A reward likely "
                    "favours repeated words. Fix that reward, or raise algorithm.kl.coef.",
                    100 * drift->to, 100 * drift->from)};
}

}  // namespace reins
