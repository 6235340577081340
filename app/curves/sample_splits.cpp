#include "app/curves/sample_splits.h"

#include <algorithm>
#include <cmath>

#include "app/curves/metric_history.h"
#include "app/widgets/formatting.h"
#include "schema/records/records.h"

namespace reins::app {
namespace {

// Whether `after` starts with `before`. Only the last value of `before` may differ.
bool continues(const Series& before, const Series& after) {
    if (before.steps.isEmpty()) return true;
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    return after.steps.size() >= before.steps.size() &&
           std::equal(before.steps.begin(), before.steps.end(), after.steps.begin()) &&
           std::equal(before.values.begin(), before.values.end() - 1, after.values.begin(), same);
}

}  // namespace

SampleSplits::SampleSplits(SampleService& service) : service_(service), query_(service, {250, 10}) {
    connect(&service, &SampleService::summary_changed, this, &SampleSplits::update_selection);
    connect(&service, &SampleService::rewound, this, [this] {
        rejected_.clear();
        update_selection();
    });
    connect(&query_, &LiveQuery::failed, this, [this] {
        if (!service_.failure().isEmpty()) return;
        rejected_[requested_] = one_line(query_.failure());
        update_selection();
    });
}

void SampleSplits::set_drawn(Drawn drawn) {
    drawn_ = std::move(drawn);
    update_selection();
}

void SampleSplits::choose(const QString& column) {
    chosen_ = column;
    update_selection();
}

QString SampleSplits::unusable_reason(const index::ColumnFacts& column) const {
    if (rejected_.contains(qt(column.name))) return rejected_.at(qt(column.name));
    if (!column.is_scalar) return "holds lists or objects";
    const auto drawn = std::ranges::find(drawn_, qt(column.name), &Drawn::value_type::first);
    if (!column.values && drawn == drawn_.end())
        return QString("more than %1 values, or long ones").arg(kMaxSplitValues);
    const qsizetype count = column.values ? std::ssize(*column.values) : drawn->second.size();
    if (count > kMaxSplitValues) return QString("more than %1 values").arg(kMaxSplitValues);
    return count < 2 ? "only one value" : QString();
}

void SampleSplits::update_selection() {
    const index::SampleFacts& run = service_.summary();
    std::vector<SplitColumn> columns;
    if (run.has_passes) columns.push_back({kPassColumn, {}});
    for (const index::ColumnFacts& column : run.columns) {
        const bool is_prompt = column.name == kChatColumn || column.name == kRawPromptColumn;
        if (!is_prompt && !(run.has_passes && qt(column.name) == kPassColumn))
            columns.push_back({qt(column.name), unusable_reason(column)});
    }
    std::ranges::sort(columns, {}, [](const SplitColumn& each) {
        return std::pair(!each.unusable_reason.isEmpty(), each.name);
    });
    QString requested = chosen_.value_or(drawn_.empty() ? QString() : drawn_.front().first);
    if (std::ranges::count(columns, SplitColumn{requested, {}}) == 0) requested.clear();

    if (std::exchange(columns_, columns) != columns) emit changed();
    if (std::exchange(requested_, requested) == requested) return;
    if (requested.isEmpty()) {
        query_.clear();
        return set_means({}, {});
    }
    query_.set_query([requested] { return index::SplitsRequest{.column = requested.toStdString()}; },
                     [by_pass = run.has_passes && requested == kPassColumn](const index::SplitsReply& reply) {
                         return to_means(reply, by_pass);
                     },
                     [this, requested](Means means) { set_means(requested, std::move(means)); });
}

SampleSplits::Means SampleSplits::to_means(const index::SplitsReply& reply, bool by_pass) {
    Means means{.missing = reply.without, .bin_width = reply.width};
    for (const index::ValueSplit& each : reply.values) {
        QString value = qt(each.value);
        if (by_pass && value.size() == 1) value = format_pass(value.toInt());
        std::map<QString, Series>& metrics = means.by_value[value];
        for (const auto& [metric, points] : each.series) {
            Series& series = metrics[qt(metric)];
            for (size_t i = 0; i < points.steps.size(); ++i) {
                series.steps << points.steps[i];
                series.values << points.means.at(i);
            }
        }
    }
    return means;
}

void SampleSplits::set_means(const QString& column, Means means) {
    // Too many values. The next summary will mark this column as unusable.
    if (std::ssize(means.by_value) > kMaxSplitValues) return;
    QStringList values;
    for (const auto& [value, metrics] : means.by_value) values << value;
    const auto drawn = std::ranges::find(drawn_, column, &Drawn::value_type::first);
    std::ranges::stable_sort(values, {}, [&](const QString& value) {
        return drawn != drawn_.end() ? static_cast<double>(drawn->second.indexOf(value)) : value.toDouble();
    });
    bool is_extension = column == column_ && values == values_;
    column_ = column;
    values_ = values;
    std::swap(means, means_);
    for (const auto& [value, metrics] : means.by_value) {
        for (const auto& [metric, before] : metrics)
            is_extension = is_extension && continues(before, series(value, metric));
    }
    if (is_extension) {
        emit extended();
    } else {
        emit changed();
    }
}

QString SampleSplits::label_column() const {
    if (!column_.isEmpty() && column_ != kPassColumn) return column_;
    return drawn_.empty() ? QString() : drawn_.front().first;
}

bool SampleSplits::splits(const QString& metric) const {
    return std::ranges::any_of(values_, [&](const QString& value) {
        return !series(value, metric).steps.isEmpty() ||
               !series(value, eval_metric_name(metric)).steps.isEmpty();
    });
}

const Series& SampleSplits::series(const QString& value, const QString& metric) const {
    static const Series none;
    const auto metrics = means_.by_value.find(value);
    if (metrics == means_.by_value.end()) return none;
    const auto found = metrics->second.find(metric);
    return found != metrics->second.end() ? found->second : none;
}

}  // namespace reins::app
