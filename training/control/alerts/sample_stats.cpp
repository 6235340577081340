#include "control/alerts/sample_stats.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>

#include "base/json/json_limits.h"
#include "schema/records/metrics.h"

namespace reins {
namespace {

constexpr const char* kRepetitionMetric = "response/repetition";

using ScoresByGroup = std::map<std::pair<int, int>, std::vector<double>>;

void add_score(ScoresByGroup& groups, const SampleSummary& sample, std::optional<double> score) {
    if (score && std::isfinite(*score)) groups[{sample.group, sample.pass}].push_back(*score);
}

// The standard deviation around each group's own mean. Empty if no group has two scores.
std::optional<double> pooled_deviation(const ScoresByGroup& groups) {
    double squares = 0;
    double degrees_of_freedom = 0;
    for (const auto& [group, scores] : groups) {
        // Relative to the first score, so that equal scores give exactly 0.
        double sum = 0;
        for (const double score : scores) sum += score - scores.front();
        const double mean = sum / static_cast<double>(scores.size());
        for (const double score : scores) squares += std::pow(score - scores.front() - mean, 2);
        degrees_of_freedom += static_cast<double>(scores.size() - 1);
    }
    return degrees_of_freedom > 0 ? std::optional(std::sqrt(squares / degrees_of_freedom)) : std::nullopt;
}

std::vector<double> all_scores(const ScoresByGroup& groups) {
    std::vector<double> all;
    for (const auto& [group, scores] : groups) all.insert(all.end(), scores.begin(), scores.end());
    return all;
}

std::optional<double> deviation_over_all(const ScoresByGroup& groups) {
    if (groups.empty()) return std::nullopt;
    return pooled_deviation({{{0, 0}, all_scores(groups)}});
}

std::optional<double> solved_fraction(const ScoresByGroup& groups) {
    const std::vector<double> all = all_scores(groups);
    if (all.size() == groups.size()) return std::nullopt;
    const double best = *std::max_element(all.begin(), all.end());
    const auto is_best = [best](double score) { return score == best; };
    // If all scores are equal, there is no evidence that the score is a good one.
    if (std::ranges::all_of(all, is_best)) return 0;
    const auto solved = std::ranges::count_if(groups, [&](const auto& group) {
        return group.second.size() > 1 && std::ranges::all_of(group.second, is_best);
    });
    return static_cast<double>(solved) / static_cast<double>(groups.size());
}

std::optional<double> mean_repetition(const std::vector<std::string_view>& responses) {
    if (responses.empty()) return std::nullopt;
    // Only a subset is read, because the ranks are idle meanwhile.
    constexpr size_t max_responses = 64;
    const size_t count = std::min(max_responses, responses.size());
    double sum = 0;
    for (size_t i = 0; i < count; ++i) sum += repeated_fraction(responses[i * responses.size() / count]);
    return sum / static_cast<double>(count);
}

}  // namespace

std::optional<SampleRecord> read_sample_head(std::string_view line) {
    const size_t tokens = line.rfind(",\"tokens\":");
    Json record = json_or_discarded(std::string(line.substr(0, tokens)) + (tokens != line.npos ? "}" : ""));
    if (!record.is_object()) record = json_or_discarded(std::string(line));
    try {
        return record.is_object() ? std::optional(sample_from_json(record)) : std::nullopt;
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

double repeated_fraction(std::string_view text) {
    constexpr size_t ngram_bytes = 8;
    constexpr size_t window_bytes = 400;
    if (text.size() < ngram_bytes) return 0;
    const size_t ngrams = text.size() - ngram_bytes + 1;
    std::unordered_map<std::string_view, size_t> last_seen(ngrams);
    size_t repeated = 0;
    for (size_t at = 0; at < ngrams; ++at) {
        const auto [entry, is_new] = last_seen.try_emplace(text.substr(at, ngram_bytes), at);
        if (!is_new && at - std::exchange(entry->second, at) <= window_bytes) ++repeated;
    }
    return static_cast<double>(repeated) / static_cast<double>(ngrams);
}

void add_sample_metrics(const std::vector<SampleSummary>& samples, StepMetrics& metrics) {
    std::vector<std::string_view> responses;
    ScoresByGroup totals;
    std::map<std::string, ScoresByGroup> by_reward;
    std::map<std::string, ScoresByGroup> by_eval_set;
    for (const SampleSummary& sample : samples) {
        if (!sample.is_train) {
            add_score(by_eval_set[sample.set], sample, sample.reward);
            continue;
        }
        responses.emplace_back(sample.response);
        add_score(totals, sample, sample.reward);
        for (const auto& [name, score] : sample.rewards) add_score(by_reward[name], sample, score);
    }

    const auto add = [&](const std::string& name, std::optional<double> value) {
        if (value && !metrics.contains(name)) metrics.set(name, *value);
    };
    add(kRepetitionMetric, mean_repetition(responses));
    // An algorithm that compares groups learns only from the differences within a group.
    const bool compares_groups = metrics.contains("group/no_spread");
    if (compares_groups) add("group/solved", solved_fraction(totals));
    for (const auto& [name, scores] : by_reward) {
        if (by_reward.size() == 1) break;
        add(std::string(kRewardStdPrefix) + name,
            compares_groups ? pooled_deviation(scores) : deviation_over_all(scores));
    }
    for (const auto& [set, scores] : by_eval_set) {
        const std::optional<double> deviation = deviation_over_all(scores);
        if (!deviation) continue;
        add(std::string(kEvalPrefix) + (set.empty() ? "" : set + "/") + "reward/stderr",
            *deviation / std::sqrt(static_cast<double>(all_scores(scores).size())));
    }
}

bool has_sample_metrics(const StepMetrics& metrics) {
    return metrics.contains(kRepetitionMetric);
}

}  // namespace reins
