#include "app/curves/metric_history.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include "app/widgets/formatting.h"
#include "schema/config/config.h"
#include "schema/records/metric_title.h"
#include "schema/records/metrics.h"

namespace reins::app {
namespace {

// Series that share one list of steps, and are about to get the same new steps.
struct SharedSteps {
    const double* existing;
    const QList<double>* added;
    std::vector<Series*> members;
};

// Extends a cumulative sum. `each_step(i)` returns the amount per step at point `i` of `rates`. That amount
// also applies to the unrecorded steps just before the point.
template <typename Amount>
void extend_sum(Series& sums, const Series& rates, const Amount& each_step) {
    for (qsizetype i = sums.values.size(); i < rates.steps.size(); ++i) {
        const double amount = each_step(i) * (rates.steps[i] - (i > 0 ? rates.steps[i - 1] : 0));
        sums.values << (i > 0 ? sums.values.constLast() : 0) +
                           (std::isfinite(amount) && amount > 0 ? amount : 0);
    }
    sums.steps = rates.steps;
}

}  // namespace

// Most metrics are logged at the same steps. Sharing one list of steps halves a run's memory.
void MetricHistory::add(const MetricBatch& batch) {
    if (!batch.last_step) return;
    std::vector<SharedSteps> groups;
    for (const MetricColumn& column : batch.columns) {
        Series& series = find_or_create(column.name);
        // Doubling the capacity would waste a lot of memory with many overlaid runs.
        if (const qsizetype size = series.values.size() + column.series.values.size();
            size > series.values.capacity())
            series.values.reserve(size + size / 8);
        series.values += column.series.values;
        has_non_finite_ |=
            std::ranges::any_of(column.series.values, [](double value) { return !std::isfinite(value); });
        auto group = std::ranges::find_if(groups, [&](const SharedSteps& other) {
            return other.existing == series.steps.constData() && *other.added == column.series.steps;
        });
        if (group == groups.end())
            group = groups.insert(group, {series.steps.constData(), &column.series.steps});
        group->members.push_back(&series);
    }
    // Release these references first: appending to an implicitly shared QList copies it.
    seconds_.steps = tokens_.steps = QList<double>();
    for (const SharedSteps& group : groups) {
        QList<double> steps;
        for (Series* member : group.members) steps = std::exchange(member->steps, {});
        steps += *group.added;
        for (Series* member : group.members) member->steps = steps;
    }
    extend_sums();
    last_step_ = batch.last_step;
}

Series& MetricHistory::find_or_create(const std::string& name) {
    const auto [entry, is_new] = series_.try_emplace(qt(name));
    if (is_new) {
        const MetricName parts = parse_metric_name(name);
        recorded_names_ << qt(name);
        has_eval_ |= parts.is_eval && parts.set.empty();
        if (!names_.contains(qt(parts.measure))) names_ << qt(parts.measure);
        if (!parts.set.empty() && !sets_.contains(qt(parts.set))) sets_ << qt(parts.set);
    }
    return entry->second;
}

void MetricHistory::extend_sums() {
    const Series& times = series("time/step");
    const Series& speeds = series("time/tokens_per_second");
    extend_sum(seconds_, times, [&](qsizetype i) { return times.values[i]; });
    extend_sum(tokens_, speeds, [&](qsizetype i) {
        return std::round(speeds.values[i] * times.value_at(static_cast<int>(speeds.steps[i])).value_or(0));
    });
}

const Series& MetricHistory::series(const QString& name) const {
    static const Series none;
    const auto found = series_.find(name);
    return found != series_.end() ? found->second : none;
}

const Series& MetricHistory::eval_series(const QString& measure, const QString& set) const {
    return series(eval_metric_name(measure, set));
}

QString eval_metric_name(const QString& measure, const QString& set) {
    return qt(std::string(kEvalPrefix)) + (set.isEmpty() ? "" : set + '/') + measure;
}

QStringList headline_metrics(const std::string& algorithm) {
    if (algorithm_spec(algorithm).is_online()) return {"reward/mean", "kl/sequence", "grad/norm"};
    if (!algorithm_spec(algorithm).reads_pairs()) return {"loss/total", "reward/mean", "grad/norm"};
    return {"loss/total", "preference/accuracy", "grad/norm"};
}

QStringList by_importance(QStringList names) {
    static const QStringList leading = {"reward/mean", "preference/accuracy", "kl/sequence", "loss/total"};
    names.removeDuplicates();
    std::ranges::sort(names, {}, [](const QString& name) {
        const MetricName parts = parse_metric_name(name.toStdString());
        const qsizetype rank = leading.indexOf(qt(parts.measure));
        return std::tuple(!parts.is_eval, rank < 0 ? leading.size() : rank, parts.set, parts.measure);
    });
    return names;
}

QString metric_label(const QString& name) {
    return one_line(qt(metric_title(name.toStdString())));
}

QString format_value_at(const Series& series, int step) {
    const std::optional<qsizetype> at = series.index_at(step);
    if (!at) return format_number(std::nullopt);
    const auto recorded = static_cast<int>(series.steps[*at]);
    return format_number(series.values[*at]) + (recorded == step ? "" : QString(" at step %1").arg(recorded));
}

const Series& frontier_kl(const MetricHistory& history, const QString& set) {
    const Series& eval_kl = history.eval_series("kl/sequence", set);
    return eval_kl.steps.isEmpty() ? history.series("kl/sequence") : eval_kl;
}

double kl_at(const Series& kl, int step) {
    // Before the first update the policy is the starting model.
    return kl.value_at(step).value_or(step == 0 && !kl.steps.isEmpty() ? 0 : std::nan(""));
}

double Smoother::next(double value) {
    if (!std::isfinite(value)) return std::numeric_limits<double>::quiet_NaN();
    sum_ = decay_ * sum_ + value;
    weight_ = decay_ * weight_ + 1;
    return sum_ / weight_;
}

}  // namespace reins::app
