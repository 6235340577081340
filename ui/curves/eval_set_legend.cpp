#include "ui/curves/eval_set_legend.h"

#include <QPainter>
#include <algorithm>
#include <utility>

#include "app/curves/metric_history.h"
#include "app/widgets/formatting.h"
#include "base/counting.h"
#include "ui/curves/line_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kSetsInRow = 3;
constexpr int kSetRowHeight = 18;

}  // namespace

void EvalSetLegend::show_step(const app::MetricHistory& history, const QString& metric, int step, bool grey) {
    grey_ = grey;
    entries_.clear();
    const app::Series* last = nullptr;
    for (qsizetype index = 0; index < history.sets().size(); ++index) {
        const QString& set = history.sets()[index];
        const app::Series& series = history.eval_series(metric, set);
        if (series.steps.isEmpty()) continue;
        entries_ << Entry{index, set, app::format_number(series.value_at(step))};
        last = &series;
    }
    // The sets are evaluated together, so naming the step once is enough.
    if (last != nullptr) entries_.back().value = app::format_value_at(*last, step);
    QStringList parts;
    for (const Entry& entry : std::as_const(entries_)) parts << entry.name + ' ' + entry.value;
    setAccessibleName(parts.join(", "));
    setFixedHeight(kSetRowHeight * static_cast<int>(ceil_div(std::ssize(entries_), kSetsInRow)));
    setHidden(entries_.isEmpty());
    update();
}

void EvalSetLegend::paintEvent(QPaintEvent* /*event*/) {
    if (entries_.isEmpty()) return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(scaled_font(0.92));
    const QFontMetrics metrics = painter.fontMetrics();
    int free_width = width();
    const qsizetype in_row = std::min<qsizetype>(entries_.size(), kSetsInRow);
    for (const Entry& entry : entries_.last(in_row))
        free_width -= 30 + metrics.horizontalAdvance(entry.value);
    const int name_width = free_width / static_cast<int>(in_row);
    int left = 0;
    for (int i = 0; i < entries_.size(); ++i) {
        const Entry& entry = entries_[i];
        if (i % kSetsInRow == 0) left = 4;
        const QRect box(left + 14, i / kSetsInRow * kSetRowHeight, width(), kSetRowHeight);
        draw_marker(painter, QPointF(left + 5, box.center().y() + 1),
                    eval_set_style(entry.index, grey_).eval);
        const QString text = metrics.elidedText(entry.name, Qt::ElideMiddle, name_width) + ' ' + entry.value;
        painter.setPen(colors().text);
        painter.drawText(box, Qt::AlignVCenter, text);
        left = box.left() + metrics.horizontalAdvance(text) + 12;
    }
}

}  // namespace reins::ui
