#include "app/sample_splits.h"

#include <algorithm>

#include "app/wording.h"

#include "contract/records.h"

namespace reins::app {
namespace {

// Under the names of the metrics that are their means.
std::vector<std::pair<QString, double>> figures_of(const Sample& sample) {
    std::vector<std::pair<QString, double>> figures;
    const QString prefix = sample.held_out ? held_out_name({}, sample.set) : QString();
    const auto add = [&](const QString& metric, std::optional<double> value) {
        if (value) figures.emplace_back(prefix + metric, *value);
    };
    if (sample.origin != Origin::Generated) {
        add("loss/total", sample.loss);
        if (sample.is_of_pair())
            add(sample.origin == Origin::Chosen ? "preference/chosen" : "preference/rejected", sample.reward);
        if (sample.origin == Origin::Chosen && sample.margin) {
            add("preference/margin", sample.margin);
            add("preference/accuracy", *sample.margin == 0 ? 0.5 : *sample.margin > 0 ? 1 : 0);
        }
        return figures;
    }
    add("reward/mean", sample.reward);
    add("kl/sequence", sample.kl);
    add("response/length", sample.length);
    for (const auto& [name, value] : sample.rewards) add("reward/" + name, value);
    for (const SampleColumn& column : sample.columns) {
        if (!column.reward.isEmpty()) add("reward/" + column.name, column.number);
    }
    return figures;
}

}  // namespace

void SampleSplits::reset(Drawn drawn) {
    drawn_ = std::move(drawn);
    tallies_.clear();
    samples_ = 0;
    settle();
}

void SampleSplits::add(const std::vector<Sample>& samples) {
    if (samples.empty()) return;
    for (const Sample& sample : samples) {
        ++samples_;
        const Figures figures = figures_of(sample);
        if (sample.other_pass) count({kPassColumn, pass_in_words(sample.pass)}, sample.step, figures);
        for (const SampleColumn& column : sample.columns) {
            const bool is_prompt = column.name == kChatColumn || column.name == kRawPromptColumn;
            if (!is_prompt && !(sample.other_pass && column.name == kPassColumn))
                count(column, sample.step, figures);
        }
    }
    settle();
}

void SampleSplits::count(const SampleColumn& column, int step, const Figures& figures) {
    Tally& tally = tallies_[column.name];
    if (!tally.refusal.isEmpty()) return;
    std::map<QString, Means>& metrics = tally.by_value[column.text];
    if (!column.is_scalar || tally.by_value.size() > kMostSplitValues) {
        tally = {.refusal = column.is_scalar ? QString("more than %1 values").arg(kMostSplitValues)
                                             : "holds lists or objects"};
        return;
    }
    ++tally.samples;
    for (const auto& [metric, value] : figures) {
        auto& [series, count] = metrics[metric];
        if (series.steps.isEmpty() || series.steps.back() < step) {
            series.steps << step;
            series.values << 0;
            count = 0;
        }
        series.values.back() = (series.values.back() * count + value) / (count + 1);
        ++count;
    }
}

void SampleSplits::choose(const QString& column) {
    chosen_ = column;
    settle();
}

QStringList SampleSplits::ordered_values(const QString& column) const {
    QStringList values;
    for (const auto& [value, metrics] : tallies_.at(column).by_value) values << value;
    const auto drawn = std::ranges::find(drawn_, column, &Drawn::value_type::first);
    std::ranges::stable_sort(values, {}, [&](const QString& value) {
        return drawn != drawn_.end() ? static_cast<double>(drawn->second.indexOf(value)) : value.toDouble();
    });
    return values;
}

void SampleSplits::settle() {
    const QString wanted = chosen_.value_or(drawn_.empty() ? QString() : drawn_.front().first);
    std::vector<SplitColumn> columns;
    QString column;
    for (const auto& [name, tally] : tallies_) {
        columns.push_back({name, tally.by_value.size() == 1 ? "only one value" : tally.refusal});
        if (name == wanted && columns.back().refusal.isEmpty()) column = name;
    }
    std::stable_partition(columns.begin(), columns.end(),
                          [](const SplitColumn& each) { return each.refusal.isEmpty(); });
    const QStringList values = column.isEmpty() ? QStringList() : ordered_values(column);
    if (columns == columns_ && column == column_ && values == values_) return;
    columns_ = std::move(columns);
    column_ = column;
    values_ = values;
    emit changed();
}

QString SampleSplits::telling_column() const {
    if (!column_.isEmpty() && column_ != kPassColumn) return column_;
    return drawn_.empty() ? QString() : drawn_.front().first;
}

int64_t SampleSplits::samples_without_value() const {
    return column_.isEmpty() ? 0 : samples_ - tallies_.at(column_).samples;
}

bool SampleSplits::splits(const QString& metric) const {
    return std::ranges::any_of(values_, [&](const QString& value) {
        return !series(value, metric).steps.isEmpty() ||
               !series(value, held_out_name(metric)).steps.isEmpty();
    });
}

const Series& SampleSplits::series(const QString& value, const QString& metric) const {
    static const Series none;
    if (!values_.contains(value)) return none;
    const std::map<QString, Means>& metrics = tallies_.at(column_).by_value.at(value);
    const auto found = metrics.find(metric);
    return found != metrics.end() ? found->second.series : none;
}

}  // namespace reins::app
