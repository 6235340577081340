#include "ui/tokens/long_text.h"

#include <QGlyphRun>
#include <QMimeData>
#include <QPainter>
#include <QTextBlock>
#include <algorithm>

#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

LongText::LongText(const QString& name) {
    make_read_only(this, name);
    setUndoRedoEnabled(false);
    setMinimumHeight(44);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
}

void LongText::set_prompt(const QString& text, bool is_chat) {
    const bool is_new = pieces_ != QStringList{text};
    set_text(text);
    if (is_new && is_chat) moveCursor(QTextCursor::End);
}

void LongText::set_pieces(const QStringList& pieces) {
    if (std::exchange(pieces_, pieces) == pieces) return;
    shown_ = app::DisplayText(pieces);
    setPlainText(shown_.text);
}

QList<QRectF> LongText::Line::boxes(int from, int to) const {
    from = std::max(from, start) - block_start;
    to = std::min(to - block_start, layout.textStart() + layout.textLength());
    QList<QRectF> found;
    const auto add = [&](double left, double right) {
        if (right > left) found << QRectF(left, layout.y(), right - left, layout.height()).translated(origin);
    };
    if (from >= to) return found;
    if (!has_right_to_left) {
        add(layout.cursorToX(from), layout.cursorToX(to));
        return found;
    }
    for (const QGlyphRun& run : layout.glyphRuns(from, to - from))
        add(run.boundingRect().left(), run.boundingRect().right());
    return found;
}

std::vector<LongText::Line> LongText::visible_lines() const {
    std::vector<Line> lines;
    QPointF origin = contentOffset();
    for (QTextBlock block = firstVisibleBlock(); block.isValid() && origin.y() < viewport()->height();
         block = block.next()) {
        const double height = blockBoundingRect(block).height();  // lays it out
        const bool mixed = std::ranges::any_of(block.text(), [](QChar c) {
            return c.unicode() >= 0x590 && (c.direction() == QChar::DirR || c.direction() == QChar::DirAL);
        });
        const int count = block.layout()->lineCount();
        for (int i = 0; i < count; ++i) {
            const QTextLine line = block.layout()->lineAt(i);
            const double top = origin.y() + line.y();
            if (top + line.height() < 0 || top > viewport()->height()) continue;
            const int start = block.position() + line.textStart();
            lines.push_back({start, start + line.textLength() + (i + 1 == count ? 1 : 0), block.position(),
                             line, origin, mixed});
        }
        origin.ry() += height;
    }
    return lines;
}

void LongText::paintEvent(QPaintEvent* event) {
    QPlainTextEdit::paintEvent(event);
    if (shown_.placeholders.empty()) return;
    QPainter painter(viewport());
    painter.setPen(blend(colors().muted, colors().surface, 0.7));
    for (const Line& line : visible_lines()) {
        for (auto each = shown_.placeholder_from(line.start);
             each != shown_.placeholders.end() && each->start < line.end; ++each) {
            for (const QRectF& box : line.boxes(each->start, each->start + each->length))
                painter.drawRect(box.adjusted(0, 0, 0, -1));
        }
    }
}

QMimeData* LongText::createMimeDataFromSelection() const {
    auto* copied = new QMimeData;
    copied->setText(shown_.original(textCursor().selectionStart(), textCursor().selectionEnd()));
    return copied;
}

}  // namespace reins::ui
