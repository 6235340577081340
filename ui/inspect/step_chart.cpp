#include "ui/inspect/step_chart.h"

#include <QKeyEvent>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"

namespace reins::ui {
namespace {

QPen chart_pen(size_t index, double width) {
    return {index == 0 ? colors().accent : colors().eval, width, index == 0 ? Qt::SolidLine : Qt::DashLine};
}

void paint_chart_point(QPainter& painter, size_t index, const QPointF& at) {
    painter.setPen(Qt::NoPen);
    painter.setBrush(chart_pen(index, 1).color());
    if (index == 0) return painter.drawEllipse(at, 2.8, 2.8);
    painter.drawPolygon(QPolygonF({{-4, 0}, {0, -4}, {4, 0}, {0, 4}}).translated(at));
}

// Up to five multiples of 1, 2 or 5 times a power of ten.
QList<double> round_values_within(double low, double high) {
    const double min_gap = (high - low) / 4;
    const double power = std::pow(10, std::floor(std::log10(min_gap)));
    const double gap = power * (min_gap <= power       ? 1
                                : min_gap <= 2 * power ? 2
                                : min_gap <= 5 * power ? 5
                                                       : 10);
    QList<double> values;
    for (int i = 0; i < 5; ++i) {
        const double value = (std::ceil(low / gap) + i) * gap;
        if (value <= high) values << value;
    }
    return values;
}

}  // namespace

StepChart::StepChart(const QString& title) : title_(title) {
    setProperty("role", "card");
    setObjectName(title);
    setAccessibleName(title);
    setFont(scaled_font(0.92));
    setMinimumHeight(160);
    setMouseTracking(true);
    setFocusPolicy(Qt::TabFocus);
}

void StepChart::set_lines(Line first, Line second) {
    lines_ = {std::move(first), std::move(second)};
    steps_.clear();
    std::ranges::set_union(lines_[0].points.steps, lines_[1].points.steps, std::back_inserter(steps_));
    const QList<double> values = lines_[0].points.values + lines_[1].points.values;
    low_ = values.isEmpty() ? 0 : std::ranges::min(values);
    high_ = values.isEmpty() ? 0 : std::ranges::max(values);
    if (low_ == high_) {
        low_ -= 1;
        high_ += 1;
    }
    update();
}

void StepChart::set_step(std::optional<int> step) {
    step_ = step;
    update();
}

QRectF StepChart::plot() const {
    return QRectF(rect()).adjusted(56, 58, -18, -28);
}

QPointF StepChart::position_of(double step, double value) const {
    const QRectF area = plot();
    const double span = steps_.back() - steps_.front();
    return {area.left() + area.width() * (span > 0 ? (step - steps_.front()) / span : 0.5),
            area.bottom() - area.height() * (value - low_) / (high_ - low_)};
}

double StepChart::step_in_view() const {
    return std::clamp(hovered_.value_or(step_.value_or(steps_.back())), steps_.front(), steps_.back());
}

// Where several points fall in one pixel column, draws from their minimum to their maximum.
void StepChart::paint_line(QPainter& painter, size_t index) const {
    const app::Series& line = lines_.at(index).points;
    QPolygonF points;
    for (qsizetype i = 0; i < line.steps.size();) {
        const QPointF first = position_of(line.steps[i], line.values[i]);
        QPointF top = first;
        QPointF bottom = first;
        for (QPointF next; ++i < line.steps.size() &&
                           (next = position_of(line.steps[i], line.values[i])).x() < first.x() + 1;) {
            top.setY(std::min(top.y(), next.y()));
            bottom.setY(std::max(bottom.y(), next.y()));
        }
        points << top;
        if (bottom != top) points << bottom;
    }
    const bool sparse = points.size() * 14 < width();
    painter.setPen(chart_pen(index, sparse ? 1.6 : 1));
    painter.drawPolyline(points);
    for (qsizetype i = 0; sparse && i < points.size(); ++i) paint_chart_point(painter, index, points[i]);
}

void StepChart::paint_legend(QPainter& painter) const {
    const double entry_width = (width() - 28.0) / (lines_[1].name.isEmpty() ? 1 : 2);
    double left = 14;
    for (size_t index = 0; index < lines_.size() && !lines_.at(index).name.isEmpty(); ++index) {
        const Line& line = lines_.at(index);
        const qsizetype at = line.points.steps.indexOf(step_in_view());
        const QString value =
            "  " + app::format_number(at < 0 ? std::nullopt : std::optional(line.points.values[at]));
        const int name_width = static_cast<int>(entry_width) - 34 - fontMetrics().horizontalAdvance(value);
        const QString description = fontMetrics().elidedText(line.name, Qt::ElideMiddle, name_width) + value;
        painter.setPen(chart_pen(index, 1.6));
        painter.drawLine(QPointF(left, 39), QPointF(left + 20, 39));
        paint_chart_point(painter, index, {left + 10, 39});
        painter.setPen(colors().text);
        painter.drawText(QRectF(left + 26, 29, entry_width, 20), Qt::AlignVCenter, description);
        left += std::min(entry_width, 46.0 + fontMetrics().horizontalAdvance(description));
    }
}

void StepChart::paintEvent(QPaintEvent* event) {
    QFrame::paintEvent(event);
    const Colors& c = colors();
    const QRectF heading(14, 8, width() - 28, 20);
    QPainter painter(this);
    painter.setFont(scaled_font(1, QFont::DemiBold));
    painter.setPen(c.text);
    painter.drawText(heading, Qt::AlignVCenter, title_);
    painter.setFont(font());
    painter.setPen(c.muted);
    if (steps_.isEmpty()) return painter.drawText(rect(), Qt::AlignCenter, "No rewards to show");
    painter.drawText(heading, Qt::AlignVCenter | Qt::AlignRight,
                     QString("step %1").arg(step_in_view(), 0, 'f', 0));
    const QRectF area = plot();
    for (const double value : round_values_within(low_, high_)) {
        const double y = position_of(0, value).y();
        painter.fillRect(QRectF(area.left(), y, area.width(), 1), blend(c.border, c.surface, 0.7));
        painter.drawText(QRectF(0, y - 9, area.left() - 8, 18), Qt::AlignRight | Qt::AlignVCenter,
                         app::format_number(value));
    }
    const QRectF labels(area.left(), area.bottom() + 5, area.width(), 18);
    if (steps_.size() > 1) {
        painter.drawText(labels, Qt::AlignLeft, QString::number(steps_.front(), 'f', 0));
        painter.drawText(labels, Qt::AlignRight, QString::number(steps_.back(), 'f', 0));
    }
    painter.fillRect(QRectF(position_of(step_in_view(), 0).x(), area.top(), 1, area.height()), c.muted);
    painter.setRenderHint(QPainter::Antialiasing);
    for (size_t index = 0; index < lines_.size(); ++index) paint_line(painter, index);
    paint_legend(painter);
}

void StepChart::mouseMoveEvent(QMouseEvent* event) {
    if (steps_.isEmpty()) return;
    const double step = steps_.front() + (steps_.back() - steps_.front()) *
                                             (event->position().x() - plot().left()) / plot().width();
    hovered_ = std::ranges::min(steps_, {}, [step](double each) { return std::abs(each - step); });
    update();
}

void StepChart::leaveEvent(QEvent* /*event*/) {
    hovered_.reset();
    update();
}

void StepChart::keyPressEvent(QKeyEvent* event) {
    const int move = event->key() == Qt::Key_Left ? -1 : event->key() == Qt::Key_Right ? 1 : 0;
    if (move == 0 || steps_.isEmpty()) return QFrame::keyPressEvent(event);
    const qsizetype at = std::ranges::lower_bound(steps_, step_in_view()) - steps_.begin();
    hovered_.reset();
    set_step(static_cast<int>(steps_.at(std::clamp<qsizetype>(at + move, 0, steps_.size() - 1))));
}

}  // namespace reins::ui
