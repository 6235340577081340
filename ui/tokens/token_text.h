// A response whose tokens are coloured by a per-token stat, and can be inspected with the mouse or keyboard.
#pragma once

#include <functional>
#include <optional>

#include "app/tokens/token_stats.h"
#include "ui/tokens/long_text.h"

namespace reins::ui {

// Maps a value scaled by TokenScale to orange above 0 and blue below, pale enough to keep the text readable.
QColor token_color(double normalized);

class TokenText : public LongText {
    Q_OBJECT

public:
    using LongText::LongText;

    // A response with token stats is shown only after the next color_by().
    void set_response(const QString& response, app::TokenStats stats = {});
    // Shows the plain response if `metric` is empty or the response lacks it.
    void color_by(std::optional<app::TokenMetric> metric, const app::TokenScale& scale);

    const app::TokenStats& stats() const { return stats_; }
    // Makes `token` current and scrolls to it.
    void go_to(int token);
    // In viewport coordinates. Empty if the token is out of view.
    QRectF box_of(int token) const;
    // For example: Token 3 of 16 “word”
    QString name_of(int token) const;

signals:
    // `token` is −1 for none.
    void token_hovered(int token);
    void extreme_requested();

protected:
    bool is_colored() const { return metric_.has_value(); }
    // Shows the tokens if is_colored(), else the plain response.
    virtual void show_text();
    // `token_pieces` has the index of each token among `pieces`, in ascending order.
    void set_pieces_with_tokens(const QStringList& pieces, std::vector<int> token_pieces);
    // −1 for none.
    void set_current(int token);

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
    // The last token that starts at or before `position`, or else the first.
    int token_at(int position) const;
    int start_of(int token) const { return shown().starts[token_pieces_[token]]; }
    int end_of(int token) const { return shown().starts[token_pieces_[token] + 1]; }
    void step_to_token(bool forwards);

    QString response_;
    app::TokenStats stats_;
    std::vector<int> token_pieces_;
    std::optional<app::TokenMetric> metric_;
    app::TokenScale scale_;
    std::vector<Box> painted_;
    int current_ = -1;
};

}  // namespace reins::ui
