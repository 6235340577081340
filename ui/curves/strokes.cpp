#include "ui/curves/strokes.h"

#include <QPaintEngine>
#include <QPainter>
#include <QPainterPath>
#include <QPixmapCache>
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

using UnbrokenLine = std::span<const PixelSpan>;

template <typename Visit>
void for_each_unbroken(const PixelSpans& line, const Visit& visit) {
    const auto is_break = [](const PixelSpan& span) { return std::isnan(span.top); };
    for (auto begin = line.begin(); (begin = std::find_if_not(begin, line.end(), is_break)) != line.end();) {
        const auto end = std::find_if(begin, line.end(), is_break);
        visit(UnbrokenLine(begin, end));
        begin = end;
    }
}

// Joins the spans into a polyline that enters each span at its nearer end.
QPolygonF zigzag(UnbrokenLine line) {
    QPolygonF points;
    points.reserve(2 * std::ssize(line));
    for (const PixelSpan& span : line) {
        const bool downwards = points.isEmpty() || points.constLast().y() < (span.top + span.bottom) / 2;
        points << QPointF(span.x, downwards ? span.top : span.bottom);
        if (span.top != span.bottom) points << QPointF(span.x, downwards ? span.bottom : span.top);
    }
    return points;
}

// True if the line oscillates so much at every pixel that antialiasing would make no visible difference.
bool is_dense_noise(UnbrokenLine line) {
    const double width = line.back().x - line.front().x;
    double travel = 0;
    for (size_t i = 1; i < line.size(); ++i)
        travel += line[i].bottom - line[i].top + std::abs(line[i].top - line[i - 1].top);
    return static_cast<double>(line.size()) > width * 0.7 && travel > width * 6;
}

// On such a screen antialiasing hairlines and faint edges shows little, and costs most of a frame.
bool is_high_dpi(const QPainter& painter) {
    return painter.device()->devicePixelRatioF() >= 2;
}

void draw_as_bars(QPainter& painter, UnbrokenLine line, const Stroke& stroke) {
    const double half = std::max(stroke.width, 1.0) / 2;
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (size_t i = 0; i < line.size(); ++i) {
        const PixelSpan& before = line[i > 0 ? i - 1 : 0];
        PixelSpan bar = line[i];
        double left = bar.x - half;
        if (bar.x - before.x > 3) {
            painter.drawLine(QLineF(before.x, before.top, bar.x, bar.top));
        } else {
            bar.top = std::min(bar.top, before.bottom);
            bar.bottom = std::max(bar.bottom, before.top);
            left = std::min(left, before.x + half);
        }
        painter.fillRect(QRectF(QPointF(left, bar.top - half), QPointF(bar.x + half, bar.bottom + half)),
                         stroke.color);
    }
}

constexpr int kMarkerSpriteSize = 16;

// Copying a marker's pixels is many times faster than rasterizing its outline.
QPixmap marker_sprite(const Marker& marker, double ratio) {
    const QString key = "marker " + QString::number(qHashMulti(
                                        0, static_cast<int>(marker.shape), marker.scale, marker.color.rgb(),
                                        marker.hollow ? colors().surface.rgb() : 0, ratio));
    QPixmap sprite;
    if (QPixmapCache::find(key, &sprite)) return sprite;
    sprite = QPixmap(QSize(kMarkerSpriteSize, kMarkerSpriteSize) * ratio);
    sprite.setDevicePixelRatio(ratio);
    sprite.fill(Qt::transparent);
    QPainter painter(&sprite);
    draw_marker(painter, QPointF(kMarkerSpriteSize, kMarkerSpriteSize) / 2, marker);
    painter.end();
    QPixmapCache::insert(key, sprite);
    return sprite;
}

}  // namespace

void draw_line(QPainter& painter, const PixelSpans& line, const Stroke& stroke) {
    constexpr qsizetype max_joined = 12;
    constexpr qsizetype max_dashed = 48;
    const bool is_raster = painter.paintEngine()->type() == QPaintEngine::Raster;
    const double width = stroke.width == 0 && !is_raster ? 0.6 : stroke.width;
    for_each_unbroken(line, [&](UnbrokenLine part) {
        painter.setPen(QPen(stroke.color, width));
        if (is_raster && is_dense_noise(part)) return draw_as_bars(painter, part, stroke);
        const QPolygonF points = zigzag(part);
        const bool is_halo = stroke.color == colors().surface;
        painter.setRenderHint(QPainter::Antialiasing, !is_halo && (width > 0 || !is_high_dpi(painter)));
        const bool dashed = stroke.dashed && (width == 0 || points.size() <= max_dashed);
        if (is_raster && width > 0 && !dashed && points.size() > max_joined) {
            // Separate segments with square caps bypass the stroker.
            painter.drawLines(points.constData(), static_cast<int>(points.size() / 2));
            return painter.drawLines(points.constData() + 1, static_cast<int>((points.size() - 1) / 2));
        }
        painter.setPen(
            QPen(stroke.color, width, dashed ? Qt::DashLine : Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        if (points.size() == 1) return painter.drawPoint(points.front());
        painter.drawPolyline(points);
    });
}

void draw_band(QPainter& painter, const PixelSpans& band, const QColor& color) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    for_each_unbroken(band, [&](UnbrokenLine part) {
        QPolygonF edge;
        for (const PixelSpan& span : part) edge << QPointF(span.x, span.top);
        for (auto span = part.rbegin(); span != part.rend(); ++span) edge << QPointF(span->x, span->bottom);
        painter.setRenderHint(QPainter::Antialiasing, part.size() < 150 && !is_high_dpi(painter));
        painter.drawPolygon(edge);
    });
}

PixelSpans envelope_of(const std::vector<PixelSpans>& lines, int left, int right) {
    constexpr double none = std::numeric_limits<double>::quiet_NaN();
    PixelSpans envelope;
    for (int x = left; x <= right; ++x) envelope.push_back({x + 0.5, none, none});
    const auto cover = [&](int x, double top, double bottom) {
        PixelSpan& span = envelope[x - left];
        if (!(span.top <= top)) span.top = top;
        if (!(span.bottom >= bottom)) span.bottom = bottom;
    };
    for (const PixelSpans& line : lines) {
        for_each_unbroken(line, [&](UnbrokenLine part) {
            for (size_t i = 0; i < part.size(); ++i) {
                const PixelSpan& to = part[i];
                const PixelSpan& from = part[i > 0 ? i - 1 : 0];
                const auto at = static_cast<int>(std::floor(to.x));
                if (at >= left && at <= right) cover(at, to.top, to.bottom);
                for (int x = std::max(left, static_cast<int>(std::floor(from.x)) + 1); x < at && x <= right;
                     ++x) {
                    const double fraction = (x + 0.5 - from.x) / (to.x - from.x);
                    cover(x, std::lerp(from.top, to.top, fraction),
                          std::lerp(from.bottom, to.bottom, fraction));
                }
            }
        });
    }
    return envelope;
}

void draw_marker(QPainter& painter, QPointF center, const Marker& marker) {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(marker.hollow ? QPen(marker.color, 1.3) : QPen(Qt::NoPen));
    painter.setBrush(marker.hollow ? colors().surface : marker.color);
    painter.drawPath(
        QTransform(marker.scale, 0, 0, marker.scale, center.x(), center.y()).map(value_shape(marker.shape)));
}

void draw_markers(QPainter& painter, const PixelSpans& line, const Marker& marker, size_t max_count,
                  double shift) {
    if (line.empty()) return;
    const double ratio = painter.device()->devicePixelRatioF();
    const QPixmap sprite =
        painter.paintEngine()->type() == QPaintEngine::Raster ? marker_sprite(marker, ratio) : QPixmap();
    painter.setRenderHint(QPainter::Antialiasing, false);
    const size_t count = std::min(line.size(), max_count);
    const double spacing = static_cast<double>(line.size()) / static_cast<double>(std::max<size_t>(count, 1));
    for (size_t i = 0; i < count; ++i) {
        const PixelSpan& span = line[static_cast<size_t>((static_cast<double>(i) + shift) * spacing)];
        if (std::isnan(span.top)) continue;
        const QPointF center(span.x, (span.top + span.bottom) / 2);
        if (sprite.isNull()) {
            draw_marker(painter, center, marker);
        } else {
            const QPointF corner = center - QPointF(kMarkerSpriteSize, kMarkerSpriteSize) / 2;
            painter.drawPixmap(QPointF((corner * ratio).toPoint()) / ratio, sprite);
        }
    }
}

}  // namespace reins::ui
