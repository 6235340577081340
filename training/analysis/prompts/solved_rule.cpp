#include "analysis/prompts/solved_rule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace reins::index {
namespace {

constexpr size_t kMaxGrades = 5;

// Stops at one more than kMaxGrades.
std::set<double> distinct_grades(std::span<const double> values) {
    std::set<double> grades;
    for (const double value : values) {
        if (std::isfinite(value)) grades.insert(value);
        if (grades.size() > kMaxGrades) break;
    }
    return grades;
}

// To three digits, so that the number shown is the one applied.
double rounded_median(std::vector<double>& values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return Json::parse(fmt::format("{:.3g}", std::clamp(*middle, -1e300, 1e300))).get<double>();
}

}  // namespace

std::optional<double> pass_rate(std::span<const double> values) {
    const std::set<double> grades = distinct_grades(values);
    if (grades.size() != 2) return std::nullopt;
    const auto passed = static_cast<double>(std::ranges::count(values, *grades.rbegin()));
    return passed / (passed + static_cast<double>(std::ranges::count(values, *grades.begin())));
}

void choose_threshold(SolvedRule& rule, std::span<const double> values) {
    const auto choose = [&](double threshold, const char* origin) {
        rule.threshold = threshold;
        rule.origin = origin;
    };
    if (rule.measure == Measure::Margin) return choose(0, "the chosen response wins");
    const std::set<double> grades = distinct_grades(values);
    const bool is_reward = rule.measure == Measure::Reward;
    // A 0/1 reward that has never been earned.
    if (grades.empty() || (is_reward && grades.size() == 1 && *grades.begin() <= 0))
        return choose(1, "the usual pass mark");
    if (is_reward && grades.size() <= kMaxGrades) return choose(*grades.rbegin(), "its highest value");

    std::vector<double> finite(values.begin(), values.end());
    std::erase_if(finite, [](double value) { return !std::isfinite(value); });
    const double lowest = std::ranges::min(finite);
    choose(rounded_median(finite), "the run's median");
    if (!is_reward || rule.threshold > lowest) return;
    // Most samples got the lowest reward, and must not count as solved.
    std::erase(finite, lowest);
    choose(rounded_median(finite), "the median of the rewards above the lowest");
    if (rule.threshold <= lowest) rule.threshold = std::ranges::min(finite);
}

}  // namespace reins::index
