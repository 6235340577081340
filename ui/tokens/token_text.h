// A response whose tokens are coloured by one of their figures, and can be pointed at by mouse or keyboard.
#pragma once

#include <functional>
#include <optional>

#include "app/tokens/token_stats.h"
#include "ui/tokens/long_text.h"

namespace reins::ui {

// For a TokenScale's share: orange above 0 and blue below, pale enough to read the text on.
QColor token_color(double share);

class TokenText : public LongText {
    Q_OBJECT

public:
    using LongText::LongText;

    // A response that has figures appears with the next color_by().
    void set_response(const QString& response, app::TokenFigures figures = {});
    // With no measure, or one that it lacks, the plain response.
    void color_by(std::optional<app::TokenMeasure> measure, const app::TokenScale& scale);

    const app::TokenFigures& figures() const { return figures_; }
    // Marks it, and scrolls to it.
    void go_to(int token);
    // In the viewport. Empty if it is out of view.
    QRectF box_of(int token) const;
    // Token 3 of 16 “word”
    QString name_of(int token) const;

signals:
    // −1 for none.
    void pointed_at(int token);
    void extreme_wanted();

protected:
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    struct Box {
        int token = 0;
        QRectF area;
        bool is_line_break = false;
    };

    std::vector<Box> visible_boxes() const;
    void add_boxes(const Line& line, int token, std::vector<Box>& boxes) const;
    int token_at(const QPointF& point) const;
    int token_at(int position) const;
    void mark(int token);

    QString response_;
    app::TokenFigures figures_;
    std::optional<app::TokenMeasure> measure_;
    app::TokenScale scale_;
    std::vector<Box> painted_;
    int current_ = -1;
};

}  // namespace reins::ui
