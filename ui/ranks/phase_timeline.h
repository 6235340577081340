// A timeline of phases with one row per rank. The mouse or the arrow keys highlight a span.
#pragma once

#include <QWidget>
#include <optional>

#include "app/ranks/phase_history.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {

class PhaseTimeline : public QWidget {
    Q_OBJECT

public:
    explicit PhaseTimeline(const app::PhaseHistory& history);

    // With many ranks, only the unhealthy ones and `selected` get a full-height row.
    void show_ranks(const std::vector<RankStatus>& ranks, std::optional<int> selected);
    // Sets how many of each rank's latest spans are visible.
    void set_visible_spans(size_t spans);

signals:
    // `text` describes the hovered span, and is empty if there is none.
    void hovered(const QString& text);
    void rank_selected(int rank);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;

private:
    struct Row {
        int top = 0;
        int height = 0;
        std::optional<Badge> problem;
    };
    struct Position {
        int rank = 0;
        double time = 0;
    };

    void fit_range();
    void set_hover(std::optional<Position> position);
    const PhaseSpan* hovered_span() const;
    QRectF plot() const;
    double x_of(double time) const;
    void paint_axis(QPainter& painter) const;
    void paint_row(QPainter& painter, int rank) const;

    const app::PhaseHistory& history_;
    std::vector<Row> rows_;
    size_t visible_spans_ = 1;
    double from_ = 0;
    double to_ = 1;
    std::optional<Position> hovered_;  // while set, the time range is frozen
};

}  // namespace reins::ui
