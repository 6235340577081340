// Shows any generated text as it is, however long. What cannot be seen stands as an outlined escape.
#pragma once

#include <QPlainTextEdit>
#include <QTextLayout>

#include "app/tokens/shown_text.h"

namespace reins::ui {

class LongText : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit LongText(const QString& name);

    // Leaves the selection and the scroll bar alone when nothing changes.
    void set_text(const QString& text) { set_pieces({text}); }
    // A chat opens with its template, and asks its question at the end.
    void set_prompt(const QString& text, bool is_chat);
    // Without the escapes, as copying gives it.
    QString text() const { return shown_.original(0, static_cast<int>(shown_.text.size())); }

protected:
    // A line on the screen. Positions are the document's, and `end` is past any line break.
    struct Line {
        int start = 0;
        int end = 0;
        int block_start = 0;
        QTextLine layout;
        QPointF origin;
        bool has_right_to_left = false;

        // Of what lies on this line. Text of both directions may take several.
        QList<QRectF> boxes(int from, int to) const;
    };

    void set_pieces(const QStringList& pieces);
    const app::ShownText& shown() const { return shown_; }
    std::vector<Line> visible_lines() const;
    void paintEvent(QPaintEvent* event) override;
    QMimeData* createMimeDataFromSelection() const override;

private:
    QStringList pieces_;
    app::ShownText shown_;
};

}  // namespace reins::ui
