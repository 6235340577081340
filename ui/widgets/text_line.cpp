#include "ui/widgets/text_line.h"

#include <QPainter>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {

TextLine::TextLine() {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
}

void TextLine::set_text(const QString& lead, const QString& text) {
    lead_ = app::one_line(lead);
    text_ = app::one_line(text);
    setAccessibleName(lead_ + text_);
    update();
}

void TextLine::paintEvent(QPaintEvent* /*event*/) {
    const QFontMetrics metrics = fontMetrics();
    const QString lead = text_.isEmpty() ? metrics.elidedText(lead_, Qt::ElideRight, width())
                                         : metrics.elidedText(lead_, Qt::ElideLeft, width() * 2 / 5);
    const int used = metrics.horizontalAdvance(lead);
    constexpr int flags = Qt::AlignVCenter | Qt::AlignAbsolute | Qt::AlignLeft | Qt::TextSingleLine;
    QPainter painter(this);
    painter.setPen(colors().muted);
    painter.drawText(rect(), flags, lead);
    painter.setPen(colors().text);
    painter.drawText(rect().adjusted(used, 0, 0, 0), flags,
                     metrics.elidedText(text_, Qt::ElideRight, width() - used));
}

}  // namespace reins::ui
