#include "app/curves/curve_csv.h"

#include <QIODevice>
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "app/curves/curve_view.h"
#include "app/run/attached_run.h"

namespace reins::app {
namespace {

struct CsvRun {
    QString name;
    std::map<QString, Series> columns;
};

// Escapes a leading "=" and the like, which a spreadsheet would run as a formula.
QByteArray csv_label(QString text) {
    if (!text.isEmpty() && QStringView(u"=+-@\t\r").contains(text.front())) text.prepend('\'');
    return '"' + text.replace('"', "\"\"").toUtf8() + '"';
}

void write_csv_rows(QIODevice& file, const CsvRun& run, const QStringList& header) {
    constexpr double none = std::numeric_limits<double>::infinity();
    struct Column {
        Series series;
        qsizetype written = 0;

        double next_step() const { return written < series.steps.size() ? series.steps[written] : none; }
    };
    std::vector<Column> columns;
    for (const QString& name : header)
        columns.push_back({run.columns.contains(name) ? run.columns.at(name) : Series()});
    const QByteArray label = csv_label(run.name);
    while (true) {
        double step = none;
        for (const Column& column : columns) step = std::min(step, column.next_step());
        if (step == none) return;
        QByteArray row = label + ',' + csv_number(step);
        for (Column& column : columns) {
            row += ',';
            if (column.next_step() == step) row += csv_number(column.series.values.at(column.written++));
        }
        file.write(row + '\n');
    }
}

}  // namespace

QByteArray csv_number(double value) {
    if (std::isnan(value)) return "nan";
    if (std::abs(value) < 1e15 && value == std::round(value))
        return QByteArray::number(static_cast<qint64>(value));
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), value).ptr - text.data()};
}

CsvWriter metrics_as_csv(const CurveView& view, const QStringList& metrics) {
    QStringList recorded = metrics;
    for (const QString& metric : metrics) {
        for (const auto& tool : view.tool_metrics(metric)) recorded << tool.first;
    }
    QStringList header;
    std::vector<CsvRun> runs;
    const auto add_column = [&](const QString& name, const Series& series) {
        if (series.steps.isEmpty()) return;
        runs.back().columns[name] = series;
        header << name;
    };
    const auto add_run = [&](const QString& name, const MetricHistory& history) {
        runs.push_back({name, {}});
        add_column("seconds", history.seconds());
        add_column("tokens", history.tokens());
        for (const QString& metric : std::as_const(recorded)) {
            add_column(metric, history.series(metric));
            add_column(eval_metric_name(metric), history.eval_series(metric));
            for (const QString& set : history.sets())
                add_column(eval_metric_name(metric, set), history.eval_series(metric, set));
        }
    };
    add_run(view.run().name(), view.run().history());
    const SampleSplits& splits = view.run().splits();
    for (const QString& value : view.is_split() ? splits.values() : QStringList()) {
        for (const QString& metric : metrics) {
            for (const QString& name : {metric, eval_metric_name(metric)})
                add_column(name + " [" + splits.column() + '=' + value + ']', splits.series(value, name));
        }
    }
    for (const auto& other : view.options().overlay.runs()) add_run(other->source.name, other->history);
    header.removeDuplicates();

    return [header, runs = std::move(runs)](QIODevice& file) {
        QByteArray names = R"("run","step")";
        for (const QString& name : header) names += ',' + csv_label(name);
        file.write(names + '\n');
        for (const CsvRun& run : runs) write_csv_rows(file, run, header);
    };
}

}  // namespace reins::app
