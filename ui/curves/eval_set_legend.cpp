#include "ui/curves/eval_set_legend.h"

#include <QPainter>

#include "app/curves/metric_history.h"
#include "app/widgets/formatting.h"
#include "base/counting.h"
#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kSetsInRow = 3;
constexpr int kSetRowHeight = 18;

}  // namespace

void EvalSetLegend::show_step(const app::MetricHistory& history, const QString& metric, int step,
                              bool in_split) {
    in_split_ = in_split;
    entries_.clear();
    QStringList parts;
    for (qsizetype index = 0; index < history.sets().size(); ++index) {
        const QString& set = history.sets()[index];
        const app::Series& series = history.eval_series(metric, set);
        if (series.steps.isEmpty()) continue;
        entries_ << Entry{index, set, app::format_number(series.value_at(step))};
        parts << set + ' ' + entries_.back().value;
    }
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
    const int cell_width = width() / static_cast<int>(std::min<qsizetype>(entries_.size(), kSetsInRow));
    int left = 0;
    for (int i = 0; i < entries_.size(); ++i) {
        const Entry& entry = entries_[i];
        if (i % kSetsInRow == 0) left = 4;
        const QRect box(left + 14, i / kSetsInRow * kSetRowHeight, width(), kSetRowHeight);
        painter.fillPath(
            QTransform(1.35, 0, 0, 1.35, left + 5, box.center().y() + 1).map(set_shape(entry.index)),
            set_color(entry.index, in_split_));
        const int name_width = cell_width - 30 - metrics.horizontalAdvance(entry.value);
        const QString text = metrics.elidedText(entry.name, Qt::ElideMiddle, name_width) + ' ' + entry.value;
        painter.setPen(colors().text);
        painter.drawText(box, Qt::AlignVCenter, text);
        left = box.left() + metrics.horizontalAdvance(text) + 12;
    }
}

}  // namespace reins::ui
