// The ranks' phases over time, a row for each. The mouse or the arrow keys point at a span.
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

    // Among many ranks, only the troubled ones and `selected` have a row of full height.
    void show_ranks(const std::vector<RankStatus>& ranks, std::optional<int> selected);
    // How many of each rank's last spans are in view.
    void set_reach(size_t spans);

signals:
    // The figures of the span that is pointed at; empty for none.
    void pointed(const QString& figures);
    void rank_chosen(int rank);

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
        std::optional<Mark> trouble;
    };
    struct Place {
        int rank = 0;
        double time = 0;
    };

    void fit_range();
    void point_at(std::optional<Place> place);
    const PhaseSpan* pointed_span() const;
    QRectF plot() const;
    double x_of(double time) const;
    void paint_axis(QPainter& painter) const;
    void paint_row(QPainter& painter, int rank) const;

    const app::PhaseHistory& history_;
    std::vector<Row> rows_;
    size_t reach_ = 1;
    double from_ = 0;
    double to_ = 1;
    std::optional<Place> pointed_;  // while there is one, the range holds still
};

}  // namespace reins::ui
