#include "ui/preflight/length_histogram.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {

LengthHistogram::LengthHistogram(Preview preview) : preview_(std::move(preview)) {
    setObjectName("lengths");
    setAccessibleName("Histogram of the rows' lengths");
    setFont(scaled_font(0.88));
    setFixedHeight(100);
}

bool LengthHistogram::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const int64_t bins = std::ssize(preview_.lengths.counts);
    const int64_t bin = std::clamp<int64_t>(help->x() * bins / width(), 0, bins - 1);
    const int64_t from = bin * preview_.lengths.width;
    const QString span = preview_.lengths.width == 1
                             ? app::counted(from, "token")
                             : QString("%1 to %2 tokens").arg(from).arg(from + preview_.lengths.width - 1);
    QToolTip::showText(help->globalPos(), span + ": " + app::counted(preview_.lengths.counts.at(bin), "row"),
                       this);
    return true;
}

void LengthHistogram::paintEvent(QPaintEvent* /*event*/) {
    const Colors& c = colors();
    const int line = fontMetrics().height();
    const int64_t end = std::ssize(preview_.lengths.counts) * preview_.lengths.width;
    // A row exactly at the limit is not truncated, so the line is drawn after it.
    const bool shows_limit = preview_.limit > 0 && preview_.limit + 1 < end;
    const QRectF plot(0, shows_limit ? line + 2 : 2, width(), height() - line - 5 - (shows_limit ? line : 0));
    const double limit_x = shows_limit ? plot.width() * (preview_.limit + 1) / end : plot.width();
    const double step = plot.width() / static_cast<double>(preview_.lengths.counts.size());
    const double max_count =
        static_cast<double>(std::max<int64_t>(1, std::ranges::max(preview_.lengths.counts)));
    QPainter painter(this);
    painter.setOpacity(isEnabled() ? 1 : 0.45);
    for (size_t i = 0; i < preview_.lengths.counts.size(); ++i) {
        if (preview_.lengths.counts[i] == 0) continue;
        // Even a few long rows matter, so every non-empty bin gets a visible height.
        const double bar_height =
            std::max(2.0, plot.height() * static_cast<double>(preview_.lengths.counts[i]) / max_count);
        const QRectF bar(step * static_cast<double>(i), plot.bottom() - bar_height, std::max(1.0, step - 1.5),
                         bar_height);
        painter.fillRect(bar, c.accent);
        painter.fillRect(bar.intersected(QRectF(limit_x, 0, width(), height())), c.eval);
    }
    painter.fillRect(QRectF(0, plot.bottom(), plot.width(), 1), c.border);
    painter.setPen(c.muted);
    painter.drawText(rect(), Qt::AlignLeft | Qt::AlignBottom, "0");
    painter.drawText(rect(), Qt::AlignRight | Qt::AlignBottom, app::counted(end - 1, "token"));
    if (!shows_limit) return;
    painter.setPen(QPen(c.text, 1, Qt::DashLine));
    painter.drawLine(QPointF(limit_x, line), QPointF(limit_x, plot.bottom()));
    const QString label = QString("limit %1").arg(preview_.limit);
    const double label_width = fontMetrics().horizontalAdvance(label) + 2;
    painter.drawText(QRectF(std::max(0.0, std::min(limit_x - label_width / 2, plot.width() - label_width)), 0,
                            label_width, line),
                     Qt::AlignCenter, label);
}

}  // namespace reins::ui
