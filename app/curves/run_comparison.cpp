#include "app/curves/run_comparison.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "app/curves/curve_view.h"
#include "app/run/attached_run.h"
#include "app/widgets/cell_text.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"
#include "schema/settings/settings.h"

namespace reins::app {
namespace {

QVariant setting_order(const QString& text) {
    bool is_number = false;
    const double number = text.toDouble(&is_number);
    return is_number && !std::isnan(number) ? QVariant(number) : text.isEmpty() ? QVariant() : QVariant(text);
}

}  // namespace

RunComparison::RunComparison(const CurveView& view, QObject* parent)
    : QAbstractTableModel(parent), view_(view) {
    connect(&view.options().overlay, &OverlaidRuns::restarted, this, [this] { stale_ = true; });
    connect(&view.run(), &AttachedRun::config_changed, this, [this] {
        stale_ = true;
        refresh();
    });
    connect(&view, &CurveView::changed, this, &RunComparison::refresh);
    connect(&view.axis(), &StepAxis::cursor_changed, this, [this] { stale_ ? refresh() : update_values(); });
    refresh();
}

void RunComparison::refresh() {
    const QStringList metrics = metrics_to_show();
    if (!stale_ && metrics == metrics_) return update_values();
    beginResetModel();
    metrics_ = metrics;
    list_runs();
    read_values();
    stale_ = false;
    endResetModel();
}

QStringList RunComparison::metrics_to_show() const {
    QStringList metrics = headline_metrics(view_.run().algorithm());
    QStringList recorded = view_.run().history().recorded_names();
    for (const auto& other : view_.options().overlay.runs()) recorded += other->history.recorded_names();
    const QString first = by_importance(recorded).value(0);
    if (parse_metric_name(first.toStdString()).is_eval) metrics.prepend(first);
    return metrics;
}

void RunComparison::update_values() {
    if (rows_.empty()) return;
    read_values();
    emit dataChanged(index(0, 0), index(rowCount() - 1, first_setting_column() - 1));
}

void RunComparison::list_runs() {
    rows_.clear();
    keys_.clear();
    if (!view_.is_overlaid()) return;
    const auto add_row = [this](std::optional<int> style_index, const FlatSettings& settings) {
        rows_.push_back({.style_index = style_index});
        for (const auto& [key, value] : settings) {
            rows_.back().settings[key] = value;
            if (key != "name") keys_ << key;
        }
    };
    add_row(std::nullopt, flat_settings(view_.run().config_text()));
    for (const auto& other : view_.options().overlay.runs()) add_row(other->style_index, other->settings);
    keys_.removeDuplicates();
    // A setting that does not apply counts as null. A run that is not loaded yet is ignored.
    keys_.removeIf([this](const QString& key) {
        QSet<QString> values;
        for (const Row& row : rows_) {
            if (!row.settings.isEmpty()) values << row.settings.value(key, "null");
        }
        return values.size() < 2;
    });
}

void RunComparison::read_values() {
    if (rows_.empty()) return;
    const auto fill = [this](Row& row, const QString& name, const MetricHistory& history) {
        const std::optional<int> step = view_.step_in(history);
        row.name = name;
        row.metric_texts.clear();
        row.metric_values.clear();
        for (const QString& metric : std::as_const(metrics_)) {
            const Series& series = history.series(metric);
            const std::optional<double> value = series.value_at(step.value_or(-1));
            row.metric_texts << format_value_at(series, step.value_or(-1));
            row.metric_values << (value && !std::isnan(*value) ? QVariant(*value) : QVariant());
        }
    };
    fill(rows_.front(), view_.run().name(), view_.run().history());
    size_t row = 1;
    for (const auto& other : view_.options().overlay.runs()) {
        fill(rows_.at(row), other->source.name, other->history);
        const bool has_x_values = XScale(other->history, view_.unit()).is_known();
        rows_.at(row++).note = !other->problem.isEmpty()        ? "cannot be read\n" + other->problem
                               : other->is_loading              ? "reading…"
                               : !other->history.last_step()    ? "no step yet"
                               : has_x_values                   ? ""
                               : view_.unit() == XUnit::Seconds ? "records no times"
                                                                : "records no tokens";
    }
}

int RunComparison::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int RunComparison::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : first_setting_column() + static_cast<int>(keys_.size());
}

QVariant RunComparison::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const Row& row = rows_.at(index.row());
    const int setting = index.column() - first_setting_column();
    if (role == Qt::UserRole) {
        if (index.column() == 0) return row.name;
        return setting < 0 ? row.metric_values.at(index.column() - 1)
                           : setting_order(row.settings.value(keys_.at(setting)));
    }
    if (role != Qt::DisplayRole && role != Qt::ToolTipRole) return {};
    const QString note = role == Qt::DisplayRole ? row.note.section('\n', 0, 0) : row.note;
    const QString text = index.column() == 0 ? row.name + (note.isEmpty() ? "" : ": " + note)
                         : setting < 0       ? row.metric_texts.at(index.column() - 1)
                                             : row.settings.value(keys_.at(setting), "–");
    return role == Qt::DisplayRole ? one_line(text) : cell_tooltip(text);
}

QVariant RunComparison::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
    const int setting = section - first_setting_column();
    if (role == Qt::ToolTipRole && setting >= 0) {
        const Setting* definition = find_setting(keys_.at(setting).toStdString());
        return cell_tooltip(keys_.at(setting) + (definition != nullptr ? '\n' + qt(definition->help) : ""));
    }
    if (role != Qt::DisplayRole) return {};
    if (section == 0) return "Run";
    if (setting >= 0) return one_line(keys_.at(setting));
    return metric_label(metrics_.at(section - 1));
}

}  // namespace reins::app
