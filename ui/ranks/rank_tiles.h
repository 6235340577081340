// An overview of many ranks, one tile each. The mouse or the arrow keys select a tile.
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
    void rank_selected(int rank);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Tile {
        Badge badge;  // for a healthy rank, the text is its phase
        bool unhealthy = false;
    };

    int columns() const;
    QRectF box_of(int rank) const;
    int rank_at(const QPointF& point) const;

    QList<Tile> tiles_;
    int selected_ = 0;
};

}  // namespace reins::ui
