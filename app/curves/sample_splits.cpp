#include "app/curves/sample_splits.h"

#include <algorithm>
#include <cmath>

#include "app/backend/reply_fields.h"
#include "app/curves/metric_history.h"
#include "app/run/record_parsing.h"
#include "app/widgets/formatting.h"
#include "schema/records/records.h"

namespace reins::app {
namespace {

// All but the last point of `before` is still there as it was.
bool continues(const Series& before, const Series& after) {
    if (before.steps.isEmpty()) return true;
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    return after.steps.size() >= before.steps.size() &&
           std::equal(before.steps.begin(), before.steps.end(), after.steps.begin()) &&
           std::equal(before.values.begin(), before.values.end() - 1, after.values.begin(), same);
}

}  // namespace

SampleSplits::SampleSplits(SampleService& service) : service_(service), question_(service, {250, 10}) {
    connect(&service, &SampleService::progressed, this, &SampleSplits::settle);
    connect(&service, &SampleService::rewound, this, [this] {
        refused_.clear();
        settle();
    });
    connect(&question_, &StandingQuestion::failed, this, [this] {
        if (!service_.failure().isEmpty()) return;
        refused_[asked_] = one_line(question_.failure());
        settle();
    });
}

void SampleSplits::set_drawn(Drawn drawn) {
    drawn_ = std::move(drawn);
    settle();
}

void SampleSplits::choose(const QString& column) {
    chosen_ = column;
    settle();
}

QString SampleSplits::refusal(const ColumnSummary& column) const {
    if (refused_.contains(column.name)) return refused_.at(column.name);
    if (!column.is_scalar) return "holds lists or objects";
    const auto drawn = std::ranges::find(drawn_, column.name, &Drawn::value_type::first);
    if (!column.values && drawn == drawn_.end())
        return QString("more than %1 values, or long ones").arg(kMostSplitValues);
    const qsizetype count = column.values ? column.values->size() : drawn->second.size();
    if (count > kMostSplitValues) return QString("more than %1 values").arg(kMostSplitValues);
    return count < 2 ? "only one value" : QString();
}

void SampleSplits::settle() {
    const SampleSummary& run = service_.summary();
    std::vector<SplitColumn> columns;
    if (run.has_passes) columns.push_back({kPassColumn, {}});
    for (const ColumnSummary& column : run.columns) {
        const bool is_prompt = column.name == kChatColumn || column.name == kRawPromptColumn;
        if (!is_prompt && !(run.has_passes && column.name == kPassColumn))
            columns.push_back({column.name, refusal(column)});
    }
    std::ranges::sort(columns, {},
                      [](const SplitColumn& each) { return std::pair(!each.refusal.isEmpty(), each.name); });
    QString wanted = chosen_.value_or(drawn_.empty() ? QString() : drawn_.front().first);
    if (std::ranges::count(columns, SplitColumn{wanted, {}}) == 0) wanted.clear();

    if (std::exchange(columns_, columns) != columns) emit changed();
    if (std::exchange(asked_, wanted) == wanted) return;
    if (wanted.isEmpty()) {
        question_.withdraw();
        return take({}, {});
    }
    question_.pose(
        [wanted] {
            return Json{{"ask", "splits"}, {"column", wanted.toStdString()}};
        },
        [by_pass = run.has_passes && wanted == kPassColumn](const Json& reply) {
            return to_means(reply, by_pass);
        },
        [this, wanted](Means means) { take(wanted, std::move(means)); });
}

SampleSplits::Means SampleSplits::to_means(const Json& reply, bool by_pass) {
    Means means{.without = number_at(reply, "without").value_or(0),
                .width = number_at<int>(reply, "width").value_or(1)};
    for (const Json& each : reply.at("values")) {
        QString value = column_text(each.at("value"));
        if (by_pass && value.size() == 1) value = pass_in_words(value.toInt());
        std::map<QString, Series>& metrics = means.by_value[value];
        for (const auto& [metric, points] : each.at("series").items()) {
            Series& series = metrics[qt(metric)];
            for (size_t i = 0; i < points.at("steps").size(); ++i) {
                series.steps << points.at("steps").at(i).get<double>();
                series.values << number_from_json(points.at("values").at(i)).value_or(NAN);
            }
        }
    }
    return means;
}

void SampleSplits::take(const QString& column, Means means) {
    // The summary, which would refuse it, is on its way.
    if (std::ssize(means.by_value) > kMostSplitValues) return;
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

QString SampleSplits::telling_column() const {
    if (!column_.isEmpty() && column_ != kPassColumn) return column_;
    return drawn_.empty() ? QString() : drawn_.front().first;
}

bool SampleSplits::splits(const QString& metric) const {
    return std::ranges::any_of(values_, [&](const QString& value) {
        return !series(value, metric).steps.isEmpty() ||
               !series(value, held_out_name(metric)).steps.isEmpty();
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
