#include "ui/compare/group_plot.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "app/curves/downsampling.h"
#include "app/widgets/formatting.h"
#include "ui/curves/tickers.h"
#include "ui/theme/theme.h"

namespace reins::ui {

GroupPlot::GroupPlot(app::GroupReadout& readout, size_t index) : readout_(readout), index_(index) {
    setFocusPolicy(Qt::StrongFocus);
    connect(&readout, &app::GroupReadout::plots_changed, this, &GroupPlot::invalidate);
    connect(&readout, &app::GroupReadout::cursor_changed, this, qOverload<>(&QWidget::update));
    connect(&readout, &QAbstractItemModel::modelReset, this, [this] { pointed_group_.reset(); });
}

LineStyle GroupPlot::style_of(size_t group) const {
    return nth_style(readout_.plotted().groups.at(group).style_index);
}

QPointF GroupPlot::position_of(const app::GroupPoint& point) const {
    return {to_pixel(*xAxis, point.x), to_pixel(*yAxis, point.value)};
}

PixelSpans GroupPlot::spans_of(const app::GroupLine& line) const {
    PixelSpans spans;
    spans.reserve(line.size());
    for (const app::GroupPoint& point : line) {
        const QPointF at = position_of(point);
        const double y = std::isnan(at.x()) ? qQNaN() : at.y();
        spans.push_back({at.x(), y, y});
    }
    return spans;
}

void GroupPlot::prepare(QSize size) {
    app::Bucket x;
    app::Bucket y;
    size_t points = 0;
    const auto include = [&](const app::GroupLine& line) {
        for (const app::GroupPoint& point : line) {
            if (std::isfinite(point.x)) x.merge({.low = point.x, .high = point.x});
            if (std::isfinite(point.value + point.deviation))
                y.merge({.low = point.value - point.deviation, .high = point.value + point.deviation});
        }
    };
    for (const app::GroupCurve& curve : plot().curves) {
        points += curve.mean.size();
        include(curve.mean);
        std::ranges::for_each(curve.remainders, include);
    }
    is_crowded_ = plot().curves.size() > 16 || points > 800;
    fit_range(*yAxis, y.low, y.high);
    yAxis->ticker()->setTickCount(size.height() > 160 ? 5 : 3);
    if (plot().choice.against_kl) {
        fit_range(*xAxis, x.low, x.high);
        xAxis->setTicker(round_ticker(0));
        xAxis->ticker()->setTickCount(std::clamp(size.width() / 80, 2, 8));
        return xAxis->setLabel("KL, nats/sequence");
    }
    const double last = std::max(x.high, 1.0);
    xAxis->setRange(-0.025 * last, 1.025 * last);
    xAxis->setTicker(x_ticker(app::XUnit::Steps, xAxis->range(), size.width()));
    const int width = plot().steps_per_point;
    xAxis->setLabel(width > 1 ? QString("Step, in means of %1").arg(width) : "Step");
}

// A curve against KL can turn back on itself, so it gets error bars instead of a band.
void GroupPlot::draw_deviation(QPainter& painter, size_t group) const {
    const app::GroupCurve& curve = plot().curves[group];
    if (curve.runs < 2) return;
    PixelSpans band;
    for (const app::GroupPoint& point : curve.mean) {
        const double x = to_pixel(*xAxis, point.x);
        band.push_back({x, std::isnan(x) ? x : to_pixel(*yAxis, point.value + point.deviation),
                        to_pixel(*yAxis, point.value - point.deviation)});
    }
    QColor color = style_of(group).color;
    if (plot().choice.against_kl || band.size() == 1) {
        for (const PixelSpan& bar : band) draw_line(painter, {bar}, {blend(color, colors().surface, 0.5), 1});
        return;
    }
    color.setAlphaF(0.15F);
    draw_band(painter, band, color);
}

void GroupPlot::draw_mean(QPainter& painter, size_t group, double width, size_t markers) const {
    const LineStyle style = style_of(group);
    const PixelSpans line = spans_of(plot().curves[group].mean);
    draw_line(painter, line, {style.color, width});
    draw_markers(painter, line, *style.marker, markers, marker_shift(static_cast<qsizetype>(group)));
}

void GroupPlot::draw_data(QPainter& painter) const {
    const std::vector<app::GroupCurve>& curves = plot().curves;
    for (size_t group = 0; group < curves.size(); ++group) {
        if (!is_crowded_) draw_deviation(painter, group);
        for (const app::GroupLine& part : curves[group].remainders)
            draw_line(painter, spans_of(part), {style_of(group).color, 0, true});
    }
    for (size_t group = 0; group < curves.size(); ++group) {
        const size_t markers =
            curves[group].mean.size() <= 24 && !is_crowded_ ? 24 : 2 + 30 / (curves.size() + 4);
        draw_mean(painter, group, is_crowded_ ? 0 : 1.8, markers);
    }
}

void GroupPlot::draw_name(QPainter& painter, size_t group) const {
    painter.setFont(scaled_font(0.92, QFont::DemiBold));
    const QString name = painter.fontMetrics().elidedText(
        app::one_line(readout_.plotted().groups[group].label), Qt::ElideMiddle, axisRect()->width() - 44);
    const QRect box(axisRect()->topLeft(), QSize(painter.fontMetrics().horizontalAdvance(name) + 38, 18));
    painter.fillRect(box, colors().surface);
    paint_swatch(painter, QPointF(box.left() + 16, QRectF(box).center().y()), style_of(group));
    painter.setPen(colors().text);
    painter.drawText(box.adjusted(32, 0, 0, 0), Qt::AlignVCenter | Qt::TextSingleLine, name);
}

// The highlighted group is drawn again on top, so that highlighting redraws no other curve.
void GroupPlot::draw_cursor(QPainter& painter) const {
    const std::optional<int> step = readout_.step();
    const size_t groups = plot().curves.size();  // also stands for no group
    const size_t highlighted = pointed_group_.value_or(readout_.highlighted().value_or(groups));
    if (hasFocus()) {
        painter.setPen(QPen(colors().accent, 1));
        painter.drawRect(axisRect()->rect());
    }
    if (step && !plot().choice.against_kl) {
        const double x = to_pixel(*xAxis, *step);
        painter.setPen(QPen(colors().muted, 1));
        painter.drawLine(QLineF(x, axisRect()->top(), x, axisRect()->bottom()));
    }
    if (highlighted < groups && groups > 1) {
        if (is_crowded_) draw_line(painter, spans_of(plot().curves[highlighted].mean), {colors().surface, 5});
        draw_deviation(painter, highlighted);
        draw_mean(painter, highlighted, 2.8, 6);
        draw_name(painter, highlighted);
    }
    for (size_t group = 0; step && group < plot().curves.size(); ++group) {
        const app::GroupPoint* point = plot().curves[group].at(step);
        if (point != nullptr && (!is_crowded_ || highlighted == group))
            draw_markers(painter, spans_of({*point}),
                         {style_of(group).eval.shape, 1.6, style_of(group).color, true}, 1);
    }
}

// Along steps, the nearest step decides, and then the nearest line there.
std::optional<GroupPlot::Pointed> GroupPlot::nearest_point(QPointF position) const {
    std::optional<Pointed> nearest;
    double least = std::numeric_limits<double>::infinity();
    const double x_weight = plot().choice.against_kl ? 1 : 20;
    for (size_t group = 0; group < plot().curves.size(); ++group) {
        for (const app::GroupPoint& point : plot().curves[group].mean) {
            const QPointF offset = position_of(point) - position;
            const double distance = std::hypot(x_weight * offset.x(), offset.y());
            if (!(distance < least)) continue;
            least = distance;
            nearest = {group, point.step};
        }
    }
    return nearest;
}

// Without a cursor, it is the last step in either direction.
std::optional<int> GroupPlot::neighbouring_step(bool forwards) const {
    const std::optional<int> from = readout_.step();
    const bool upwards = forwards && from;
    std::optional<int> nearest;
    for (const app::GroupCurve& curve : plot().curves) {
        for (const app::GroupPoint& point : curve.mean) {
            if (from && (upwards ? point.step <= *from : point.step >= *from)) continue;
            if (!nearest || (point.step < *nearest) == upwards) nearest = point.step;
        }
    }
    return nearest ? nearest : from;
}

void GroupPlot::mouseMoveEvent(QMouseEvent* event) {
    const std::optional<Pointed> pointed = nearest_point(event->position());
    if (!pointed) return;
    if (std::exchange(pointed_group_, pointed->group) != pointed->group) update();
    readout_.hover(index_, pointed->step);
}

void GroupPlot::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<Pointed> pointed = nearest_point(event->position()))
        readout_.pin(index_, pointed->step);
}

void GroupPlot::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    readout_.pin(0, std::nullopt);
}

void GroupPlot::leaveEvent(QEvent* /*event*/) {
    pointed_group_.reset();
    update();
    readout_.hover(index_, std::nullopt);
}

void GroupPlot::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right)
        return readout_.pin(index_, neighbouring_step(event->key() == Qt::Key_Right));
    if (event->key() == Qt::Key_End || event->key() == Qt::Key_Escape) return readout_.pin(0, std::nullopt);
    ThemedPlot::keyPressEvent(event);
}

}  // namespace reins::ui
