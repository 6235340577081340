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
    double deviations = 0;  // below 0 for a fall
};

enum class DriftScale { Linear, Logarithmic };

double median_of_three(double a, double b, double c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// Healthy learning moves these figures by far more than their noise, so a deviation has a least size.
std::optional<Drift> drift_of(const Traces& run, const std::string& metric, DriftScale scale,
                              double least_deviation) {
    const Trace& trace = run[metric];
    const std::optional<double> now = run.now(metric);
    std::array<double, 5> start{};
    if (!now || trace.size() <= start.size()) return std::nullopt;
    const auto scaled = [scale](double value) {
        return scale == DriftScale::Linear ? value : std::log(std::max(value, 1e-9));
    };
    for (size_t i = 0; i < start.size(); ++i) start.at(i) = scaled(trace.value(i));
    // Second differences leave out a trend, so a collapse that begins at once does not pass for noise.
    const auto bend = [&](size_t i) { return std::abs(start.at(i) - 2 * start.at(i + 1) + start.at(i + 2)); };
    constexpr double median_bend_of_unit_noise = 1.652;  // 0.6745 √6
    const double noise = median_of_three(bend(0), bend(1), bend(2)) / median_bend_of_unit_noise;
    const double from = median_of_three(trace.value(0), trace.value(1), trace.value(2));
    return Drift{from, *now, (scaled(*now) - scaled(from)) / std::max(noise, least_deviation)};
}

}  // namespace

std::optional<Sign> length_drift(const Traces& run, const AlertSettings& settings) {
    const char* metric = "response/length";
    const auto drift = drift_of(run, metric, DriftScale::Logarithmic, std::numbers::ln2 / 3);
    if (!drift || !settings.length_drift || std::abs(drift->deviations) <= *settings.length_drift)
        return std::nullopt;
    const bool grew = drift->deviations > 0;
    return Sign{
        metric, grew ? "algorithm.length_penalty" : "algorithm.score.center",
        fmt::format("Responses have {} from {:.1f} to {:.1f} tokens. {}", grew ? "grown" : "shrunk",
                    drift->from, drift->to,
                    grew ? "The rewards likely pay for length itself. Set algorithm.length_penalty."
                         : "Ending early likely pays, as it avoids low rewards and the KL penalty. Turn "
                           "algorithm.score.center on, or reward length.")};
}

std::optional<Sign> entropy_collapse(const Traces& run, const AlertSettings& settings) {
    const char* metric = "policy/entropy";
    const auto drift = drift_of(run, metric, DriftScale::Logarithmic, 2 * std::numbers::ln2 / 3);
    if (!drift || !settings.entropy_collapse || -drift->deviations <= *settings.entropy_collapse)
        return std::nullopt;
    // An answer of a few tokens has one right form, and the policy should grow sure of it.
    constexpr double short_answer = 4;
    if (const Trace& length = run["response/length"]; length.size() > 0 && length.value(0) <= short_answer)
        return std::nullopt;
    return Sign{
        metric, "optimizer.lr",
        fmt::format("Entropy has collapsed: from {:.2f} to {:.2f} nats a token. The policy has settled on "
                    "a few responses, and no longer explores. Lower optimizer.lr, or raise "
                    "algorithm.kl.coef.",
                    drift->from, drift->to)};
}

std::optional<Sign> repetition(const Traces& run, const AlertSettings& settings) {
    const char* metric = "response/repetition";
    const auto drift = drift_of(run, metric, DriftScale::Linear, 0.05);
    if (!drift || !settings.repetition || drift->deviations <= *settings.repetition) return std::nullopt;
    return Sign{
        metric, "algorithm.kl.coef",
        fmt::format("Responses repeat themselves: {:.0f}% of their text, up from {:.0f}%. A reward likely "
                    "pays for the same words again. Mend that reward, or raise algorithm.kl.coef.",
                    100 * drift->to, 100 * drift->from)};
}

}  // namespace reins
