#include "ui/ranks/rank_tiles.h"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

#include "app/widgets/formatting.h"
#include "base/counting.h"
#include "schema/records/status.h"

namespace reins::ui {
namespace {

constexpr int kMinTileHeight = 20;
constexpr int kMaxTileHeight = 44;

}  // namespace

RankTiles::RankTiles() {
    setObjectName("rank tiles");
    setAccessibleName("Ranks");
    setFocusPolicy(Qt::StrongFocus);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
}

void RankTiles::show_ranks(const std::vector<RankStatus>& ranks, int selected) {
    selected_ = selected;
    tiles_.clear();
    for (const RankStatus& rank : ranks) {
        tiles_ << Tile{rank_badge(rank), is_unhealthy(rank)};
        if (rank.state == RankState::Ok) tiles_.back().badge.text = app::qt(rank.heartbeat.phase);
    }
    setMinimumHeight(kMinTileHeight * static_cast<int>(ceil_div(std::ssize(tiles_), columns())));
    update();
}

// With many ranks, a row usually corresponds to one node's eight GPUs.
int RankTiles::columns() const {
    return tiles_.size() <= 8 ? 2 : tiles_.size() <= 24 ? 4 : 8;
}

QRectF RankTiles::box_of(int rank) const {
    const int rows = static_cast<int>(ceil_div(std::ssize(tiles_), columns()));
    const int row = rank / columns();
    const QSizeF size(static_cast<double>(width()) / columns(), std::min(kMaxTileHeight, height() / rows));
    return {QPointF(rank % columns() * size.width(), row * size.height()), size};
}

int RankTiles::rank_at(const QPointF& point) const {
    for (int rank = 0; rank < tiles_.size(); ++rank) {
        if (box_of(rank).contains(point)) return rank;
    }
    return -1;
}

void RankTiles::paintEvent(QPaintEvent* /*event*/) {
    const Colors& c = colors();
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    for (int rank = 0; rank < tiles_.size(); ++rank) {
        const auto& [badge, unhealthy] = tiles_[rank];
        const QColor color = role_color(badge.color_role);
        const QRectF box = box_of(rank).adjusted(1.5, 1, -1.5, -1);
        painter.setPen(rank == selected_ ? QPen(hasFocus() ? c.accent : c.text, 1.6)
                                         : QPen(unhealthy ? color : c.border, 1));
        painter.setBrush(unhealthy ? color : c.surface);
        painter.drawRoundedRect(box, 4, 4);
        paint_icon(painter, QRectF(box.left() + 6, box.top(), 12, box.height()), badge.icon,
                   unhealthy ? c.surface : color);
        painter.setFont(scaled_font(0.92, unhealthy ? QFont::Bold : QFont::Normal));
        painter.setPen(unhealthy ? c.surface : c.text);
        painter.drawText(box.adjusted(22, 0, 0, 0), Qt::AlignVCenter,
                         (columns() == 2 ? "rank " : "") + QString::number(rank));
        if (columns() == 8) continue;
        painter.setPen(unhealthy ? c.surface : c.muted);
        painter.drawText(box.adjusted(0, 0, -7, 0), Qt::AlignVCenter | Qt::AlignRight, badge.text);
    }
}

bool RankTiles::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    if (const int rank = rank_at(help->pos()); rank >= 0) {
        QToolTip::showText(help->globalPos(),
                           QString("Rank %1: %2").arg(rank).arg(tiles_[rank].badge.text.toHtmlEscaped()),
                           this, box_of(rank).toRect());
    }
    return true;
}

void RankTiles::mousePressEvent(QMouseEvent* event) {
    if (const int rank = rank_at(event->position()); rank >= 0) emit rank_selected(rank);
}

void RankTiles::keyPressEvent(QKeyEvent* event) {
    for (const auto& [key, stride] : {std::pair{Qt::Key_Left, -1},
                                      {Qt::Key_Right, 1},
                                      {Qt::Key_Up, -columns()},
                                      {Qt::Key_Down, columns()}}) {
        if (event->key() != key) continue;
        if (const int rank = selected_ + stride; rank >= 0 && rank < tiles_.size()) emit rank_selected(rank);
        return;
    }
    QWidget::keyPressEvent(event);
}

}  // namespace reins::ui
