#include "ui/curves/strokes.h"

#include <QPaintEngine>
#include <QPainter>
#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace reins::ui {
namespace {

using Unbroken = std::span<const Pass>;

template <typename Visit>
void each_unbroken(const Passes& line, const Visit& visit) {
    const auto is_break = [](const Pass& pass) { return std::isnan(pass.top); };
    for (auto begin = line.begin(); (begin = std::find_if_not(begin, line.end(), is_break)) != line.end();) {
        const auto end = std::find_if(begin, line.end(), is_break);
        visit(Unbroken(begin, end));
        begin = end;
    }
}

// Enters each pass at its nearer end.
QPolygonF zigzag(Unbroken line) {
    QPolygonF points;
    points.reserve(2 * std::ssize(line));
    for (const Pass& pass : line) {
        const bool downwards = points.isEmpty() || points.constLast().y() < (pass.top + pass.bottom) / 2;
        points << QPointF(pass.x, downwards ? pass.top : pass.bottom);
        if (pass.top != pass.bottom) points << QPointF(pass.x, downwards ? pass.bottom : pass.top);
    }
    return points;
}

// A line that goes up and down this much at every pixel shows no edges that antialiasing could smooth.
bool is_scribble(Unbroken line) {
    const double width = line.back().x - line.front().x;
    double travel = 0;
    for (size_t i = 1; i < line.size(); ++i)
        travel += line[i].bottom - line[i].top + std::abs(line[i].top - line[i - 1].top);
    return static_cast<double>(line.size()) > width * 0.7 && travel > width * 6;
}

void draw_as_bars(QPainter& painter, Unbroken line, const Stroke& stroke) {
    const double half = std::max(stroke.width, 1.0) / 2;
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (size_t i = 0; i < line.size(); ++i) {
        const Pass& before = line[i > 0 ? i - 1 : 0];
        Pass bar = line[i];
        double left = bar.x - half;
        if (bar.x - before.x > 3) {
            painter.drawLine(QLineF(before.x, before.top, bar.x, bar.top));
        } else {
            bar.top = std::min(bar.top, before.bottom);
            bar.bottom = std::max(bar.bottom, before.top);
            left = std::min(left, before.x + half);
        }
        painter.fillRect(QRectF(QPointF(left, bar.top - half), QPointF(bar.x + half, bar.bottom + half)),
                         stroke.ink);
    }
}

}  // namespace

void draw_line(QPainter& painter, const Passes& line, const Stroke& stroke) {
    constexpr qsizetype most_joined = 48;
    const bool on_pixels = painter.paintEngine()->type() == QPaintEngine::Raster;
    const double width = stroke.width == 0 && !on_pixels ? 0.6 : stroke.width;
    each_unbroken(line, [&](Unbroken part) {
        painter.setPen(QPen(stroke.ink, width));
        if (on_pixels && is_scribble(part)) return draw_as_bars(painter, part, stroke);
        const QPolygonF points = zigzag(part);
        painter.setRenderHint(QPainter::Antialiasing);
        if (on_pixels && width > 0 && points.size() > most_joined) {
            // Separate segments with square ends go round the stroker.
            painter.drawLines(points.constData(), static_cast<int>(points.size() / 2));
            return painter.drawLines(points.constData() + 1, static_cast<int>((points.size() - 1) / 2));
        }
        const bool dashed = stroke.dashed && points.size() <= most_joined;
        painter.setPen(
            QPen(stroke.ink, width, dashed ? Qt::DashLine : Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
        if (points.size() == 1) return painter.drawPoint(points.front());
        painter.drawPolyline(points);
    });
}

void draw_band(QPainter& painter, const Passes& band, const QColor& ink) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(ink);
    each_unbroken(band, [&](Unbroken part) {
        QPolygonF edge;
        for (const Pass& pass : part) edge << QPointF(pass.x, pass.top);
        for (auto pass = part.rbegin(); pass != part.rend(); ++pass) edge << QPointF(pass->x, pass->bottom);
        painter.setRenderHint(QPainter::Antialiasing, part.size() < 150);
        painter.drawPolygon(edge);
    });
}

Passes hull_of(const std::vector<Passes>& lines, int left, int right) {
    constexpr double none = std::numeric_limits<double>::quiet_NaN();
    Passes hull;
    for (int x = left; x <= right; ++x) hull.push_back({x + 0.5, none, none});
    const auto cover = [&](int x, double top, double bottom) {
        Pass& pass = hull[x - left];
        if (!(pass.top <= top)) pass.top = top;
        if (!(pass.bottom >= bottom)) pass.bottom = bottom;
    };
    for (const Passes& line : lines) {
        each_unbroken(line, [&](Unbroken part) {
            for (size_t i = 0; i < part.size(); ++i) {
                const Pass& to = part[i];
                const Pass& from = part[i > 0 ? i - 1 : 0];
                const auto at = static_cast<int>(std::floor(to.x));
                if (at >= left && at <= right) cover(at, to.top, to.bottom);
                for (int x = std::max(left, static_cast<int>(std::floor(from.x)) + 1); x < at && x <= right;
                     ++x) {
                    const double share = (x + 0.5 - from.x) / (to.x - from.x);
                    cover(x, std::lerp(from.top, to.top, share), std::lerp(from.bottom, to.bottom, share));
                }
            }
        });
    }
    return hull;
}

void draw_shapes(QPainter& painter, const Passes& line, const QPainterPath& shape, size_t most,
                 double shift) {
    painter.setRenderHint(QPainter::Antialiasing);
    const size_t count = std::min(line.size(), most);
    const double apart = static_cast<double>(line.size()) / static_cast<double>(std::max<size_t>(count, 1));
    for (size_t i = 0; i < count; ++i) {
        const Pass& pass = line[static_cast<size_t>((static_cast<double>(i) + shift) * apart)];
        if (!std::isnan(pass.top)) painter.drawPath(shape.translated(pass.x, (pass.top + pass.bottom) / 2));
    }
}

}  // namespace reins::ui
