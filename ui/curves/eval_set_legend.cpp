#include "ui/curves/eval_set_legend.h"

#include <QPainter>

#include "app/curves/metric_history.h"
#include "app/widgets/formatting.h"
#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

constexpr int kSetsInRow = 3;
constexpr int kSetRowHeight = 18;

}  // namespace

void SetFigures::show_step(const app::MetricHistory& history, const QString& metric, int step,
                           bool in_split) {
    in_split_ = in_split;
    entries_.clear();
    QStringList words;
    for (qsizetype place = 0; place < history.sets().size(); ++place) {
        const QString& set = history.sets()[place];
        const app::Series& series = history.held_out(metric, set);
        if (series.steps.isEmpty()) continue;
        entries_ << Entry{place, set, app::figure(series.value_at(step))};
        words << set + ' ' + entries_.back().figure;
    }
    setAccessibleName(words.join(", "));
    setFixedHeight(kSetRowHeight * static_cast<int>((entries_.size() + kSetsInRow - 1) / kSetsInRow));
    setHidden(entries_.isEmpty());
    update();
}

void SetFigures::paintEvent(QPaintEvent* /*event*/) {
    if (entries_.isEmpty()) return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(scaled_font(0.92));
    const QFontMetrics metrics = painter.fontMetrics();
    const int room = width() / static_cast<int>(std::min<qsizetype>(entries_.size(), kSetsInRow));
    int left = 0;
    for (int i = 0; i < entries_.size(); ++i) {
        const Entry& entry = entries_[i];
        if (i % kSetsInRow == 0) left = 4;
        const QRect box(left + 14, i / kSetsInRow * kSetRowHeight, width(), kSetRowHeight);
        painter.fillPath(
            QTransform(1.35, 0, 0, 1.35, left + 5, box.center().y() + 1).map(set_shape(entry.place)),
            set_color(entry.place, in_split_));
        const int for_name = room - 30 - metrics.horizontalAdvance(entry.figure);
        const QString text = metrics.elidedText(entry.name, Qt::ElideMiddle, for_name) + ' ' + entry.figure;
        painter.setPen(colors().text);
        painter.drawText(box, Qt::AlignVCenter, text);
        left = box.left() + metrics.horizontalAdvance(text) + 12;
    }
}

}  // namespace reins::ui
