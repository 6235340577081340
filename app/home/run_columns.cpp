#include "app/home/run_columns.h"

#include <QDateTime>
#include <QLocale>
#include <QSet>
#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <tuple>

#include "app/curves/metric_history.h"
#include "app/run/run_description.h"
#include "app/widgets/formatting.h"
#include "schema/config/score_shaping.h"
#include "schema/records/metrics.h"

namespace reins::app {
namespace {

using ColumnKind = RunColumn::Kind;

// More columns would push the metrics off a narrow screen. The others are in the Columns menu.
constexpr int kDefaultSettingColumns = 3;
constexpr int kDefaultEvalColumns = 3;

// The shortest ending of `key` that is clear and that no other key has: "lr", "kl.coef".
QString short_setting_name(const QString& key, const QStringList& keys) {
    static const QStringList vague = {"name", "type", "coef",  "target", "rank", "every", "min",
                                      "max",  "mini", "micro", "train",  "eval", "alpha", "weight"};
    for (int parts = vague.contains(key.section('.', -1)) ? 2 : 1; parts <= key.count('.'); ++parts) {
        const QString ending = '.' + key.section('.', -parts);
        if (std::ranges::count_if(keys,
                                  [&](const QString& other) { return ('.' + other).endsWith(ending); }) == 1)
            return ending.mid(1);
    }
    return key;
}

RunCell setting_cell(const QString& value) {
    bool is_number = false;
    const double number = value.toDouble(&is_number);
    if (is_number) return {QString(value).replace("e-0", "e-"), number};
    if (value.isNull() || value == "null") return {};
    const bool is_path = value.startsWith('/') || value.startsWith("hf://");
    return {one_line(is_path ? short_model_name(value) : value), std::nullopt, value};
}

// Those with the most values come first. A setting that only applies to some runs comes last.
std::vector<RunColumn> setting_columns(const RunPointers& runs, const QMap<QString, bool>& choices) {
    struct Seen {
        QSet<QString> values;
        size_t runs = 0;
    };
    QHash<QString, Seen> seen;
    size_t configured = 0;
    for (const ListedRun* run : runs) {
        configured += run->settings.isEmpty() ? 0 : 1;
        for (auto it = run->settings.begin(); it != run->settings.end(); ++it) {
            Seen& entry = seen[it.key()];
            entry.values.insert(it.value());
            ++entry.runs;
        }
    }
    for (const char* key : {"name", "version", "policy.model"}) seen.remove(key);
    QStringList keys;
    for (auto it = seen.cbegin(); it != seen.cend(); ++it) {
        if (it->values.size() > 1 || it->runs < configured || choices.value(it.key())) keys << it.key();
    }
    static const QStringList leading = {"algorithm.name", "optimizer.lr", "data.train", "seed"};
    const auto rank = [&](const QString& key) {
        const qsizetype lead = leading.indexOf(key);
        return std::tuple(-seen[key].values.size(), lead < 0 ? leading.size() : lead, key);
    };
    std::ranges::sort(keys, {}, rank);
    std::vector<RunColumn> columns;
    int shown = 0;
    for (const QString& key : keys) {
        // Copies of a file in different folders would fill a column with one name.
        const QSet<QString>& values = seen[key].values;
        const QString first = setting_cell(*values.begin()).text;
        // Eval data differs whenever the training data does.
        const bool is_implied = key == "data.eval" && keys.contains("data.train");
        const bool is_shown = shown < kDefaultSettingColumns && !is_implied &&
                              std::ranges::any_of(values, [&](const QString& value) {
                                  return setting_cell(value).text != first;
                              });
        shown += is_shown ? 1 : 0;
        columns.push_back({ColumnKind::Setting, key, short_setting_name(key, keys), is_shown});
    }
    return columns;
}

// The metrics that rank runs come first, then accuracies, then each of several rewards.
std::vector<RunColumn> eval_columns(const RunPointers& runs) {
    enum Priority { kCommon, kRanking, kAccuracy, kNamedReward, kOther };
    QSet<QString> names;
    QMap<QString, Priority> priorities;
    for (const ListedRun* run : runs) {
        for (auto it = run->eval.keyBegin(); it != run->eval.keyEnd(); ++it) names.insert(*it);
        if (!run->settings.contains("rewards[1].name")) continue;
        for (int i = 0; run->settings.contains(QString("rewards[%1].name").arg(i)); ++i)
            priorities["eval/reward/" + run->settings[QString("rewards[%1].name").arg(i)]] = kNamedReward;
    }
    for (const QString& name : names) {
        if (name.contains("/pass@") || name.endsWith("/preference/accuracy")) priorities[name] = kAccuracy;
    }
    for (const ListedRun* run : runs) priorities[run->eval_metric] = kRanking;
    priorities[common_eval_metric(runs)] = kCommon;
    QStringList sorted = names.values();
    std::ranges::sort(sorted, {},
                      [&](const QString& name) { return std::pair(priorities.value(name, kOther), name); });
    std::vector<RunColumn> columns;
    for (const QString& name : sorted) {
        columns.push_back(
            {ColumnKind::Eval, name, metric_label(name),
             std::ssize(columns) < kDefaultEvalColumns && priorities.value(name, kOther) != kOther});
    }
    return columns;
}

RunCell metric_cell(std::optional<double> value) {
    return {value ? format_number(value) : QString(), value};
}

RunCell started_cell(double seconds) {
    if (!(seconds > 0 && seconds < 1e11)) return {};
    static const QLocale english(QLocale::English);
    const QDateTime time = QDateTime::fromSecsSinceEpoch(static_cast<qint64>(seconds));
    const double days = (seconds_since_1970() - seconds) / 86400;
    return {english.toString(time, days < 6     ? "ddd HH:mm"
                                   : days < 300 ? "d MMM HH:mm"
                                                : "d MMM yyyy"),
            seconds};
}

RunCell mean_cell(const std::vector<double>& values, size_t runs) {
    if (values.empty()) return {};
    RunningMoments moments;
    for (const double value : values) moments.add(value);
    const double mean = moments.mean;
    const QString over = (values.size() < runs ? QString("%1 of ").arg(values.size()) : QString()) +
                         counted(static_cast<int64_t>(runs), "run");
    if (values.size() == 1 || !std::isfinite(mean))
        return {format_number(mean), mean, "The mean over " + over};
    return {format_number(mean) + " ± " + format_number(QString::number(moments.stddev(), 'g', 2).toDouble()),
            mean, "The mean ± standard deviation over " + over};
}

}  // namespace

QString common_eval_metric(const RunPointers& runs) {
    QHash<QString, int> counts;
    QString common;
    for (const ListedRun* run : runs) {
        if (run->eval_metric.isEmpty()) continue;
        if (const int count = ++counts[run->eval_metric]; count > counts.value(common))
            common = run->eval_metric;
    }
    return common;
}

std::vector<RunColumn> run_columns(const RunPointers& runs, const QMap<QString, bool>& choices) {
    const auto any = [&](const std::function<bool(const ListedRun&)>& has) {
        return std::ranges::any_of(runs, [&](const ListedRun* run) { return has(*run); });
    };
    std::vector<RunColumn> columns = {
        {ColumnKind::Best, "@best", ""},
        {ColumnKind::Name, "@name", "Run"},
        {ColumnKind::State, "@state", "State"},
        {ColumnKind::Host, "@host", "Host", any([](const ListedRun& run) { return !run.host.is_local(); })},
        {ColumnKind::Model, "@model", "Model"}};
    std::ranges::copy(setting_columns(runs, choices), std::back_inserter(columns));
    std::ranges::copy(eval_columns(runs), std::back_inserter(columns));
    columns.insert(
        columns.end(),
        {{ColumnKind::Reward, "@reward", "Reward",
          any([](const ListedRun& run) { return run.status.reward.has_value(); })},
         {ColumnKind::Loss, "@loss", "Loss",
          any([](const ListedRun& run) { return run.status.loss.has_value(); })},
         {ColumnKind::Kl, "@kl", "KL", any([](const ListedRun& run) { return run.status.kl.has_value(); })},
         {ColumnKind::Step, "@step", "Step"},
         {ColumnKind::Started, "@started", "Started"},
         {ColumnKind::Tags, "@tags", "Tags", any([](const ListedRun& run) { return !run.tags.isEmpty(); })},
         {ColumnKind::Sweep, "@sweep", "Sweep", false},
         {ColumnKind::Notes, "@notes", "Notes",
          any([](const ListedRun& run) { return !run.notes.isEmpty() || run.status.diagnosis; })}});
    for (RunColumn& column : columns) {
        if (column.is_optional()) column.is_shown = choices.value(column.key, column.is_shown);
    }
    return columns;
}

RunCell run_cell(const RunColumn& column, const ListedRun& run) {
    const Status& status = run.status;
    switch (column.kind) {
        case ColumnKind::Best:
            return {};
        case ColumnKind::Name:
            return {one_line(run.name()), std::nullopt, run.name() + '\n' + run.folder};
        case ColumnKind::Host:
            return {run.host.is_local() ? QString("this machine") : one_line(run.host.name)};
        case ColumnKind::Model:
            return {one_line(short_model_name(run.model())), std::nullopt, run.model()};
        case ColumnKind::Setting:
            return setting_cell(run.settings.value(column.key));
        case ColumnKind::Eval:
            if (!run.eval.contains(column.key)) return {};
            return {format_number(run.eval[column.key]), run.eval[column.key],
                    QString("At the last evaluation, step %1").arg(run.eval_step)};
        case ColumnKind::Reward:
            return metric_cell(status.reward);
        case ColumnKind::Loss:
            return metric_cell(status.loss);
        case ColumnKind::Kl:
            return metric_cell(status.kl);
        case ColumnKind::Step:
            return {status.step < status.steps ? QString("%1 / %2").arg(status.step).arg(status.steps)
                                               : QString::number(status.step),
                    status.step};
        case ColumnKind::State:
            return {qt(to_string(status.state)), std::nullopt,
                    status.diagnosis ? qt(status.diagnosis->text) : format_run_progress(status)};
        case ColumnKind::Started:
            return started_cell(status.started);
        case ColumnKind::Tags:
            return {one_line(run.tags.join(", "))};
        case ColumnKind::Sweep:
            return {one_line(run.sweep)};
        case ColumnKind::Notes:
            break;
    }
    const QString notes = status.diagnosis ? qt(status.diagnosis->text) : run.notes;
    return {one_line(notes.section('\n', 0, 0)), std::nullopt, notes};
}

RunCell group_cell(const RunColumn& column, const RunPointers& runs) {
    std::vector<RunCell> cells;
    std::vector<double> numbers;
    QMap<QString, int> counts;
    for (const ListedRun* run : runs) {
        const RunCell& cell = cells.emplace_back(run_cell(column, *run));
        if (cell.number) numbers.push_back(*cell.number);
        ++counts[cell.text];
    }
    if (column.is_metric()) return mean_cell(numbers, runs.size());
    if (column.kind == ColumnKind::Started)
        return numbers.empty() ? RunCell() : started_cell(std::ranges::max(numbers));
    if (counts.size() == 1) return {cells.front().text, cells.front().number};
    if (column.kind == ColumnKind::Step) {
        const auto [low, high] = std::ranges::minmax(numbers);
        return {QString::number(low, 'f', 0) + (low < high ? "–" + QString::number(high, 'f', 0) : QString()),
                low};
    }
    if (column.kind == ColumnKind::State) {
        counts.remove(qt(to_string(RunState::Finished)));
        QStringList parts;
        for (auto it = counts.cbegin(); it != counts.cend(); ++it)
            parts << QString("%1 %2").arg(*it).arg(it.key());
        return {parts.join(", ")};
    }
    if (column.kind == ColumnKind::Notes || column.kind == ColumnKind::Tags) return {};
    return {counted(counts.size(), "value"), std::nullopt, counts.keys().join(", ")};
}

}  // namespace reins::app
