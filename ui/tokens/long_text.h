// Shows generated text of any length verbatim. Invisible characters appear as outlined escapes.
#pragma once

#include <QPlainTextEdit>
#include <QTextLayout>

#include "app/tokens/display_text.h"

namespace reins::ui {

class LongText : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit LongText(const QString& name);

    // Keeps the selection and the scroll position if the text is unchanged.
    void set_text(const QString& text) { set_pieces({text}); }
    // Scrolls a chat prompt to its end, since the template comes first and the question last.
    void set_prompt(const QString& text, bool is_chat);
    // The original text without escapes, as copied to the clipboard.
    QString text() const { return shown_.original(0, static_cast<int>(shown_.text.size())); }

protected:
    // A visual line. Positions are document positions, and `end` is past any line break.
    struct Line {
        int start = 0;
        int end = 0;
        int block_start = 0;
        QTextLine layout;
        QPointF origin;
        bool has_right_to_left = false;

        // The rectangles of the part of the range that is on this line. Bidirectional text may need several.
        QList<QRectF> boxes(int from, int to) const;
    };

    void set_pieces(const QStringList& pieces);
    const app::DisplayText& shown() const { return shown_; }
    std::vector<Line> visible_lines() const;
    void paintEvent(QPaintEvent* event) override;
    QMimeData* createMimeDataFromSelection() const override;

private:
    QStringList pieces_;
    app::DisplayText shown_;
};

}  // namespace reins::ui
