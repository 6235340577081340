#include "ui/curves/line_legend.h"

#include <QPainter>
#include <algorithm>
#include <utility>

#include "app/conversation/conversation.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "base/counting.h"
#include "ui/curves/line_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kLinesInRow = 3;
constexpr int kLegendRowHeight = 18;

}  // namespace

void LineLegend::show_sets(const app::CurveView& view, const QString& metric) {
    const app::MetricHistory& history = view.run().history();
    const int step = view.axis().cursor();
    entries_.clear();
    const app::Series* last = nullptr;
    for (qsizetype index = 0; index < history.sets().size(); ++index) {
        const QString& set = history.sets()[index];
        const app::Series& series = history.eval_series(metric, set);
        if (series.steps.isEmpty()) continue;
        entries_ << Entry{eval_set_style(index, view.has_coloured_lines()).eval, set,
                          app::format_number(series.value_at(step))};
        last = &series;
    }
    // The sets are evaluated together, so naming the step once is enough.
    if (last != nullptr) entries_.back().value = app::format_value_at(*last, step);
    show_entries();
}

void LineLegend::show_tools(const app::CurveView& view, const QString& metric) {
    in_columns_ = true;
    entries_.clear();
    for (const auto& [name, style_index] : view.tool_metrics(metric)) {
        const LineStyle style = tool_style(style_index);
        const app::Series& series = view.run().history().series(name);
        // A tool that was not called in a step has no time and no failures there.
        const int step = view.axis().cursor();
        const std::optional<qsizetype> at = series.index_at(step);
        QString value = app::format_number(std::nullopt);
        if (at && static_cast<int>(series.steps[*at]) == step) {
            const double number = series.values[*at];
            value = metric == "tools/seconds" ? app::format_call_seconds(number) : app::format_number(number);
        }
        entries_ << Entry{style.marker.value_or(style.eval), app::one_line(name.section('/', 2)), value};
    }
    show_entries();
}

void LineLegend::show_entries() {
    QStringList parts;
    for (const Entry& entry : std::as_const(entries_)) parts << entry.name + ' ' + entry.value;
    setAccessibleName(parts.join(", "));
    setFixedHeight(kLegendRowHeight *
                   static_cast<int>(ceil_div(std::ssize(entries_), in_columns_ ? 2 : kLinesInRow)));
    setHidden(entries_.isEmpty());
    update();
}

void LineLegend::paintEvent(QPaintEvent* /*event*/) {
    if (entries_.isEmpty()) return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(scaled_font(0.92));
    const QFontMetrics metrics = painter.fontMetrics();
    int free_width = width();
    const qsizetype in_row = std::min<qsizetype>(entries_.size(), kLinesInRow);
    for (const Entry& entry : entries_.last(in_row))
        free_width -= 30 + metrics.horizontalAdvance(entry.value);
    const int per_row = in_columns_ ? 2 : kLinesInRow;
    int name_width = free_width / static_cast<int>(in_row);
    int left = 0;
    for (int i = 0; i < entries_.size(); ++i) {
        const Entry& entry = entries_[i];
        if (i % per_row == 0) left = 4;
        if (in_columns_) {
            left = 4 + i % 2 * width() / 2;
            name_width = width() / 2 - 28 - metrics.horizontalAdvance(entry.value);
        }
        const QRect box(left + 14, i / per_row * kLegendRowHeight, width(), kLegendRowHeight);
        draw_marker(painter, QPointF(left + 5, box.center().y() + 1), entry.marker);
        const QString text = metrics.elidedText(entry.name, Qt::ElideMiddle, name_width) + ' ' + entry.value;
        painter.setPen(colors().text);
        painter.drawText(box, Qt::AlignVCenter, text);
        left = box.left() + metrics.horizontalAdvance(text) + 12;
    }
}

}  // namespace reins::ui
