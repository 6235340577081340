#include "analysis/samples/step_stats.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "analysis/samples/rows.h"
#include "base/problem.h"
#include "schema/records/metrics.h"

namespace reins::index {
namespace {

class StepBins {
public:
    StepBins(const Catalog& catalog, const SampleNumbers& samples, int64_t max_bins) {
        int last = 0;
        for (const SampleNumber sample : samples) {
            first_ = std::min(first_, catalog[sample].step);
            last = std::max(last, catalog[sample].step);
        }
        if (max_bins > 0 && last > first_) width_ = static_cast<int>((last - first_) / max_bins) + 1;
    }

    int width() const { return width_; }
    int start_of(int step) const { return step - (step - first_) % width_; }

private:
    int first_ = INT32_MAX;
    int width_ = 1;
};

// Steps mostly arrive in order, so the last entry is the insertion hint.
template <class Value>
Value& at_step(std::map<int, Value>& by_step, int step) {
    return by_step.try_emplace(by_step.empty() ? by_step.end() : std::prev(by_step.end()), step)->second;
}

// Interpolates linearly, as NumPy does.
double quantile_of_sorted(const std::vector<double>& values, double fraction) {
    const double position = fraction * static_cast<double>(values.size() - 1);
    const auto below = static_cast<size_t>(position);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                     position - static_cast<double>(below));
}

constexpr std::array kEntryMetrics = {"reward/mean",       "kl/sequence",        "response/length",
                                      "loss/total",        "preference/chosen",  "preference/rejected",
                                      "preference/margin", "preference/accuracy"};

std::array<double, kEntryMetrics.size()> entry_metrics(const Entry& entry) {
    const auto only_if = [&](SampleKind kind, double number) { return entry.kind == kind ? number : NAN; };
    const double margin = only_if(SampleKind::Chosen, entry.margin());
    return {only_if(SampleKind::Generated, entry.reward),
            only_if(SampleKind::Generated, entry.kl),
            only_if(SampleKind::Generated, entry.known_length()),
            entry.loss(),
            only_if(SampleKind::Chosen, entry.reward),
            only_if(SampleKind::Rejected, entry.reward),
            margin,
            std::isnan(margin) ? NAN
            : margin == 0      ? 0.5
            : margin > 0       ? 1.0
                               : 0.0};
}

std::vector<std::string> splitting_values(const Summary& summary, const std::string& name) {
    const auto column = std::ranges::find(summary.columns, name, &ColumnSummary::name);
    if (column == summary.columns.end()) return {};
    if (column->has_few_values) return ordered_values(*column);
    throw InputError(
        "column", fmt::format("{} has over {} values, or contains lists or objects.", name, kMaxColumnValues),
        "Split by another column.");
}

struct BinSum {
    double sum = 0;
    int64_t count = 0;
};
using BinSums = std::map<int, BinSum>;

SplitSeries series_of(const BinSums& sums) {
    SplitSeries series;
    for (const auto& [step, bin] : sums) {
        series.steps.push_back(step);
        series.means.push_back(bin.sum / static_cast<double>(bin.count));
    }
    return series;
}

}  // namespace

MatchRateReply fraction_by_step(const Catalog& catalog, const SampleNumbers& matching,
                                const SampleNumbers& all, int64_t bins) {
    const StepBins binning(catalog, all, bins);
    std::map<int, std::array<int64_t, 2>> counts;
    for (const SampleNumber sample : matching) ++at_step(counts, binning.start_of(catalog[sample].step))[0];
    for (const SampleNumber sample : all) ++at_step(counts, binning.start_of(catalog[sample].step))[1];
    MatchRateReply reply{.width = binning.width(), .total = std::ssize(matching)};
    for (const auto& [step, both] : counts) {
        reply.steps.push_back(step);
        reply.matching.push_back(both[0]);
        reply.samples.push_back(both[1]);
    }
    return reply;
}

DistributionReply distribution_by_step(const Catalog& catalog, const SampleNumbers& samples, int64_t bins,
                                       int64_t levels) {
    const StepBins binning(catalog, samples, bins);
    std::map<int, std::vector<double>> by_step;
    double low = INFINITY;
    double high = -INFINITY;
    for (const SampleNumber sample : samples) {
        const double number = measure_value(catalog[sample], catalog.measure());
        if (!std::isfinite(number)) continue;
        at_step(by_step, binning.start_of(catalog[sample].step)).push_back(number);
        low = std::min(low, number);
        high = std::max(high, number);
    }
    if (by_step.empty()) low = high = 0;
    if (low == high) std::tie(low, high) = std::pair(low - 0.5, high + 0.5);

    DistributionReply reply{.measure = catalog.measure(), .width = binning.width(), .low = low, .high = high};
    const std::array<std::pair<std::vector<double>*, double>, 7> quantiles = {{{&reply.min, 0},
                                                                               {&reply.p10, 0.1},
                                                                               {&reply.p25, 0.25},
                                                                               {&reply.p50, 0.5},
                                                                               {&reply.p75, 0.75},
                                                                               {&reply.p90, 0.9},
                                                                               {&reply.max, 1}}};
    for (auto& [step, numbers] : by_step) {
        std::ranges::sort(numbers);
        std::vector<int64_t> counts(levels);
        for (const double number : numbers) {
            const double level = (number - low) / (high - low) * static_cast<double>(levels);
            ++counts[level < static_cast<double>(levels) ? static_cast<int64_t>(level) : levels - 1];
        }
        reply.steps.push_back(step);
        reply.counts.push_back(std::move(counts));
        for (const auto& [values, fraction] : quantiles)
            values->push_back(quantile_of_sorted(numbers, fraction));
    }
    return reply;
}

SplitsReply means_by_value(const SampleIndex& index, const SampleNumbers& samples, const std::string& column,
                           const std::vector<std::string>& metrics, int64_t bins) {
    const Catalog& catalog = index.catalog();
    const Summary& summary = catalog.summary();
    const bool by_pass = column == "pass" && catalog.traits().passes;
    const std::vector<std::string> values =
        by_pass ? std::vector<std::string>{"first", "second"} : splitting_values(summary, column);

    // The column's own block comes first, then the blocks of the named rewards and of the fields that they
    // add.
    std::vector<std::string> names(kEntryMetrics.begin(), kEntryMetrics.end());
    std::vector<std::string> blocks = {column_block(column)};
    for (const std::string& reward : summary.rewards) {
        names.push_back("reward/" + reward);
        blocks.push_back(reward_block(reward));
        for (const ColumnSummary& field : summary.columns) {
            if (!field.name.starts_with(reward + '/')) continue;
            names.push_back("reward/" + field.name);
            blocks.push_back(column_block(field.name));
        }
    }

    const StepBins binning(catalog, samples, bins);
    // The sums of each metric, keyed by (value, split). The split is 0 for training, or 1 + the eval set's
    // index.
    std::map<std::pair<size_t, size_t>, std::vector<BinSums>> sums;
    int64_t without = 0;
    index.visit_texts(samples, blocks, [&](SampleNumber sample, std::span<const std::string_view> cells) {
        const Entry& entry = catalog[sample];
        size_t value = values.size();
        if (by_pass && entry.has_other_pass) value = entry.pass;
        if (!by_pass && !cells[0].empty())
            value = std::ranges::find(values, cells[0].substr(1)) - values.begin();
        if (value >= values.size()) {
            ++without;
            return;
        }
        std::vector<BinSums>& metric_sums = sums[{value, entry.is_eval ? entry.set + 1 : 0}];
        metric_sums.resize(names.size());
        const auto numbers = entry_metrics(entry);
        for (size_t i = 0; i < names.size(); ++i) {
            const double number =
                i < numbers.size() ? numbers.at(i) : cell_number(cells[i - numbers.size() + 1]);
            if (std::isnan(number)) continue;
            BinSum& bin = at_step(metric_sums[i], binning.start_of(entry.step));
            bin.sum += number;
            ++bin.count;
        }
    });

    SplitsReply reply{.width = binning.width(), .without = without};
    for (const std::string& value : values) reply.values.push_back({value});
    for (const auto& [key, metric_sums] : sums) {
        std::string prefix(key.second > 0 ? kEvalPrefix : "");
        if (key.second > 1) prefix += summary.sets[key.second - 1] + '/';
        for (size_t i = 0; i < names.size(); ++i) {
            const std::string metric = prefix + names[i];
            if (!metric_sums[i].empty() && (metrics.empty() || std::ranges::count(metrics, metric) > 0))
                reply.values[key.first].series.emplace_back(metric, series_of(metric_sums[i]));
        }
    }
    return reply;
}

}  // namespace reins::index
