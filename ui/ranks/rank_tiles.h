// Many ranks at a glance: a tile for each, of which the mouse or the arrow keys choose one.
#pragma once

#include <QWidget>

#include "ui/widgets/state_badge.h"

namespace reins::ui {

class RankTiles : public QWidget {
    Q_OBJECT

public:
    RankTiles();

    void show_ranks(const std::vector<RankStatus>& ranks, int selected);

signals:
    void rank_chosen(int rank);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Tile {
        Mark mark;  // with the phase as the word of a rank that is well
        bool troubled = false;
    };

    int columns() const;
    QRectF box_of(int rank) const;
    int rank_at(const QPointF& point) const;

    QList<Tile> tiles_;
    int selected_ = 0;
};

}  // namespace reins::ui
