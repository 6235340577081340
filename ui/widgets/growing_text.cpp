#include "ui/widgets/growing_text.h"

#include <QAbstractTextDocumentLayout>
#include <QTextBlock>
#include <algorithm>
#include <cmath>

namespace reins::ui {

GrowingText::GrowingText(int max_lines) : max_lines_(max_lines) {
    setProperty("role", "field");
    setTabChangesFocus(true);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(this, &QPlainTextEdit::textChanged, this, &QWidget::updateGeometry);
}

QString GrowingText::text() const {
    return document()
        ->toRawText()
        .replace(QChar::ParagraphSeparator, '\n')
        .replace(QChar::LineSeparator, '\n');
}

QSize GrowingText::sizeHint() const {
    ensurePolished();
    const double max_height = max_lines_ * std::ceil(QFontMetricsF(font()).height());
    double text = 0;
    for (QTextBlock block = document()->begin(); block.isValid() && text < max_height; block = block.next()) {
        text += document()->documentLayout()->blockBoundingRect(block).height();
    }
    // The last block's height includes the bottom margin. Without the extra pixel the text would scroll.
    const int content_height =
        static_cast<int>(std::ceil(std::min(text, max_height) + document()->documentMargin())) + 1;
    return {0, content_height + contentsMargins().top() + contentsMargins().bottom()};
}

void GrowingText::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    if (event->size().width() != event->oldSize().width()) updateGeometry();
}

}  // namespace reins::ui
