#include "ui/widgets/elided_label.h"

#include <QPainter>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {

ElidedLabel::ElidedLabel() {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void ElidedLabel::set_text(const QString& prefix, const QString& text) {
    prefix_ = app::one_line(prefix);
    text_ = app::one_line(text);
    setAccessibleName(prefix_ + text_);
    update();
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
    const QFontMetrics metrics = fontMetrics();
    const QString prefix = text_.isEmpty() ? metrics.elidedText(prefix_, Qt::ElideRight, width())
                                           : metrics.elidedText(prefix_, Qt::ElideLeft, width() * 2 / 5);
    const int used = metrics.horizontalAdvance(prefix);
    constexpr int flags = Qt::AlignVCenter | Qt::AlignAbsolute | Qt::AlignLeft | Qt::TextSingleLine;
    QPainter painter(this);
    painter.setPen(colors().muted);
    painter.drawText(rect(), flags, prefix);
    painter.setPen(colors().text);
    painter.drawText(rect().adjusted(used, 0, 0, 0), flags,
                     metrics.elidedText(text_, Qt::ElideRight, width() - used));
}

}  // namespace reins::ui
