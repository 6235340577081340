#include "ui/theme/icon.h"

#include <QIconEngine>
#include <QPainter>

namespace reins::ui {
namespace {

class IconEngine : public QIconEngine {
public:
    IconEngine(Icon icon, ColorRole color_role) : icon_(icon), color_role_(color_role) {}

    void paint(QPainter* painter, const QRect& box, QIcon::Mode mode, QIcon::State /*state*/) override {
        paint_icon(
            *painter, box, icon_,
            mode == QIcon::Disabled ? blend(colors().muted, colors().window, 0.6) : role_color(color_role_));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        if (size.isEmpty()) return {};  // a button that is not laid out yet
        QPixmap image(size);
        image.fill(Qt::transparent);
        QPainter painter(&image);
        paint(&painter, image.rect(), mode, state);
        return image;
    }

    QIconEngine* clone() const override { return new IconEngine(icon_, color_role_); }

private:
    Icon icon_;
    ColorRole color_role_;
};

// Draws on a 16 by 16 grid.
void draw_shape(QPainter& painter, Icon icon, const QColor& color) {
    const auto line = [&](const QList<QPointF>& points) { painter.drawPolyline(QPolygonF(points)); };
    const auto solid = [&](const QList<QPointF>& points) {
        painter.setBrush(color);
        painter.drawPolygon(QPolygonF(points));
    };
    switch (icon) {
        case Icon::Dot:
            painter.setBrush(color);
            return painter.drawEllipse(QPointF(8, 8), 3.5, 3.5);
        case Icon::Diamond:
            return solid({{8, 3.8}, {12.2, 8}, {8, 12.2}, {3.8, 8}});
        case Icon::Hollow:
            return painter.drawEllipse(QPointF(8, 8), 4, 4);
        case Icon::Ring:
            return painter.drawArc(QRectF(3.5, 3.5, 9, 9), 90 * 16, 280 * 16);
        case Icon::Play:
            return solid({{5, 3.8}, {12, 8}, {5, 12.2}});
        case Icon::Pause:
            solid({{4.8, 4}, {5.8, 4}, {5.8, 12}, {4.8, 12}});
            return solid({{10.2, 4}, {11.2, 4}, {11.2, 12}, {10.2, 12}});
        case Icon::Square:
            return solid({{4.5, 4.5}, {11.5, 4.5}, {11.5, 11.5}, {4.5, 11.5}});
        case Icon::Check:
            return line({{3, 8.5}, {6.5, 12}, {13, 4.5}});
        case Icon::Cross:
            line({{4, 4}, {12, 12}});
            return line({{12, 4}, {4, 12}});
        case Icon::Alert:
            line({{8, 1.8}, {14.8, 13.8}, {1.2, 13.8}, {8, 1.8}});
            line({{8, 6.5}, {8, 9}});
            return painter.drawPoint(QPointF(8, 11.4));
        case Icon::Clock:
            painter.drawEllipse(QPointF(8, 8), 5.8, 5.8);
            return line({{8, 5}, {8, 8.3}, {10.3, 9.5}});
        case Icon::Plus:
            line({{8, 3}, {8, 13}});
            return line({{3, 8}, {13, 8}});
        case Icon::Flag:
            line({{4, 14}, {4, 3}});
            return solid({{4, 3}, {12, 6}, {4, 9}});
        case Icon::Down:
            return line({{4.5, 6.5}, {8, 10}, {11.5, 6.5}});
        case Icon::Right:
            return line({{6.5, 4.5}, {10, 8}, {6.5, 11.5}});
        case Icon::Folder:
            return line({{2, 3.5}, {6, 3.5}, {7.5, 5.5}, {14, 5.5}, {14, 13}, {2, 13}, {2, 3.5}});
        case Icon::Table:
            painter.drawRoundedRect(QRectF(2, 3, 12, 10), 1, 1);
            line({{2, 6.5}, {14, 6.5}});
            return line({{6, 6.5}, {6, 13}});
        case Icon::Search:
            painter.drawEllipse(QPointF(7, 7), 4, 4);
            return line({{10.2, 10.2}, {13.5, 13.5}});
        case Icon::Redo:
            painter.setTransform(QTransform(-1, 0, 0, 1, 16, 0), true);
            [[fallthrough]];
        case Icon::Undo:
            line({{5.5, 2.8}, {2.5, 5.8}, {5.5, 8.8}});
            line({{2.5, 5.8}, {9.8, 5.8}});
            painter.drawArc(QRectF(6.1, 5.8, 7.4, 7.4), 90 * 16, -180 * 16);
            return line({{9.8, 13.2}, {6.5, 13.2}});
        case Icon::Curve:
            return line({{1.5, 13}, {5.5, 7.5}, {8.5, 10}, {14.5, 3}});
    }
}

}  // namespace

void paint_icon(QPainter& painter, const QRectF& box, Icon icon, const QColor& color) {
    const double scale = std::min(box.width(), box.height()) / 16;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(box.center());
    painter.scale(scale, scale);
    painter.translate(-8, -8);
    painter.setPen(QPen(color, 1.7, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.setBrush(Qt::NoBrush);
    draw_shape(painter, icon, color);
    painter.restore();
}

QIcon make_icon(Icon icon, ColorRole color_role) {
    return QIcon(new IconEngine(icon, color_role));
}

}  // namespace reins::ui
