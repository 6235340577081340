#include "ui/ranks/phase_timeline.h"

#include <QDateTime>
#include <QKeyEvent>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/ranks/phase_style.h"

namespace reins::ui {
namespace {

constexpr int kAxisHeight = 20;
constexpr int kNameWidth = 62;
constexpr int kWaitColumnWidth = 54;
constexpr int kFullRow = 18;
constexpr int kRowsHeight = 200;  // the total height, when there are many ranks

double tick_seconds(double range) {
    for (const double tick : {0.05, 0.1, 0.2, 0.5, 1., 2., 5., 10., 20., 30., 60., 120., 300., 600., 1800.}) {
        if (range / tick <= 8) return tick;
    }
    return 3600 * std::ceil(range / 8 / 3600);
}

QString clock_time(double time) {
    return QDateTime::fromSecsSinceEpoch(static_cast<qint64>(time)).toString("HH:mm:ss");
}

}  // namespace

PhaseTimeline::PhaseTimeline(const app::PhaseHistory& history) : history_(history) {
    setObjectName("timeline");
    setAccessibleName("Timeline of phases");
    setMouseTracking(true);
    setFocusPolicy(Qt::TabFocus);
}

void PhaseTimeline::show_ranks(const std::vector<RankStatus>& ranks, std::optional<int> selected) {
    const int row_height = std::clamp(kRowsHeight / std::max(1, static_cast<int>(ranks.size())), 3, 30);
    const bool few_unhealthy = std::ranges::count_if(ranks, is_unhealthy) <= 8;
    rows_.clear();
    int top = kAxisHeight;
    for (const RankStatus& rank : ranks) {
        const bool is_prominent = rank.rank == selected || (few_unhealthy && is_unhealthy(rank));
        rows_.push_back({top, is_prominent ? std::max(row_height, kFullRow) : row_height,
                         is_unhealthy(rank) ? std::optional(rank_badge(rank)) : std::nullopt});
        top += rows_.back().height;
    }
    setFixedHeight(top + 2);
    set_hover(hovered_ && hovered_->rank < std::ssize(rows_) ? hovered_ : std::nullopt);
}

void PhaseTimeline::set_visible_spans(size_t spans) {
    visible_spans_ = spans;
    set_hover(std::nullopt);
}

void PhaseTimeline::fit_range() {
    to_ = history_.end();
    from_ = std::min(history_.start_of_last(visible_spans_), to_ - 0.1);
}

void PhaseTimeline::set_hover(std::optional<Position> position) {
    hovered_ = position;
    if (!position) fit_range();
    QString text;
    if (const PhaseSpan* span = hovered_span()) {
        text = QString("Rank %1 · %2 at %3 · %4, of which it waited %5")
                   .arg(position->rank)
                   .arg(phase_name(span->phase, span->tool), clock_time(span->start),
                        app::format_seconds(span->seconds), app::format_seconds(span->waited));
    } else if (position) {
        text = QString("Rank %1 · no phase reported").arg(position->rank);
    }
    setAccessibleDescription(text);
    emit hovered(text);
    update();
}

const PhaseSpan* PhaseTimeline::hovered_span() const {
    if (!hovered_) return nullptr;
    const std::deque<PhaseSpan>& spans = history_.spans(hovered_->rank);
    const auto after = std::ranges::upper_bound(spans, hovered_->time, {}, &PhaseSpan::start);
    if (after == spans.begin()) return nullptr;
    const PhaseSpan& span = *(after - 1);
    return hovered_->time <= span.start + span.seconds ? &span : nullptr;
}

QRectF PhaseTimeline::plot() const {
    return QRectF(rect()).adjusted(kNameWidth, kAxisHeight, -kWaitColumnWidth, 0);
}

double PhaseTimeline::x_of(double time) const {
    return plot().left() + std::clamp((time - from_) / (to_ - from_), 0.0, 1.0) * plot().width();
}

void PhaseTimeline::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setFont(scaled_font(0.85));
    paint_axis(painter);
    for (int rank = 0; rank < std::ssize(rows_); ++rank) paint_row(painter, rank);
    if (const PhaseSpan* span = hovered_span()) {
        const Row& row = rows_[hovered_->rank];
        painter.setPen(QPen(colors().text, 1.5));
        painter.drawRect(QRectF(QPointF(x_of(span->start), row.top),
                                QPointF(x_of(span->start + span->seconds), row.top + row.height - 1)));
    }
    if (hasFocus()) {
        painter.setPen(colors().accent);
        painter.drawRect(rect().adjusted(0, 0, -1, -1));
    }
}

void PhaseTimeline::paint_axis(QPainter& painter) const {
    const double tick = tick_seconds(to_ - from_);
    for (int i = 0; i * tick <= to_ - from_; ++i) {
        const double x = std::round(x_of(to_ - i * tick));
        painter.setPen(colors().border);
        painter.drawLine(QLineF(x, kAxisHeight - 4, x, height()));
        painter.setPen(colors().muted);
        const QString ago =
            tick >= 60 ? QString::number(i * tick / 60) + " min" : QString::number(i * tick) + " s";
        painter.drawText(QRectF(x - (i == 0 ? 80 : 40), 0, 80, kAxisHeight - 4),
                         i == 0 ? Qt::AlignRight : Qt::AlignHCenter, i == 0 ? clock_time(to_) : u'−' + ago);
    }
    painter.drawText(rect().adjusted(0, 0, -2, 0), Qt::AlignRight, "waited");
}

void PhaseTimeline::paint_row(QPainter& painter, int rank) const {
    const Row& row = rows_[rank];
    const int gap = row.height >= kFullRow ? 1 + row.height / 12 : row.height > 3 ? 1 : 0;
    const QRectF lane(0, row.top + gap / 2.0, width(), row.height - gap);
    const std::deque<PhaseSpan>& spans = history_.spans(rank);
    double drawn_to = 0;
    for (const PhaseSpan& span : spans) {
        const double stop = span.start + span.seconds;
        if (stop <= from_ || span.start >= to_) continue;
        const double left = std::round(x_of(span.start));
        const double right = std::round(x_of(stop));
        if (right <= std::max(left, drawn_to)) continue;  // at most one span per pixel
        drawn_to = right;
        const double waiting = span.waited > 0 ? (x_of(stop) - x_of(stop - span.waited)) / (right - left) : 0;
        paint_phase(painter,
                    QRectF(left, lane.top(), right - left - (right - left > 4 ? 1 : 0), lane.height()),
                    app::qt(span.phase), waiting, phase_name(span.phase, span.tool));
    }

    const bool is_full = row.height >= painter.fontMetrics().height();
    const QRectF line(0, lane.center().y() - 8, width(), 16);
    if (row.problem && !spans.empty()) {
        // A frozen or dead rank reports no more spans, so a dotted line fills the rest.
        const double last = x_of(spans.back().start + spans.back().seconds);
        painter.setPen(QPen(role_color(row.problem->color_role), 1.5, Qt::DotLine));
        if (plot().right() - last > 8)
            painter.drawLine(QLineF(last + 2, line.center().y(), plot().right(), line.center().y()));
    }
    if (row.problem && is_full)
        paint_icon(painter, QRectF(0, line.top(), 13, 16), row.problem->icon,
                   role_color(row.problem->color_role));
    // Thin rows are numbered only at intervals, away from the full-height rows.
    const bool has_space = std::ranges::none_of(rows_, [&](const Row& other) {
        return other.height > row.height && std::abs(other.top + other.height / 2.0 - lane.center().y()) < 14;
    });
    if (!is_full && !(has_space && rank % (row.height < 6 ? 8 : 4) == 0)) return;
    painter.setPen(row.problem ? role_color(row.problem->color_role)
                   : is_full   ? colors().text
                               : colors().muted);
    painter.drawText(line.adjusted(0, 0, kNameWidth - 6 - width(), 0), Qt::AlignRight | Qt::AlignVCenter,
                     (rows_.size() > 100 ? "" : "rank ") + QString::number(rank));
    painter.drawText(line.adjusted(0, 0, -2, 0), Qt::AlignRight | Qt::AlignVCenter,
                     QString("%1%").arg(std::lround(100 * history_.wait_fraction(rank, from_, to_))));
}

void PhaseTimeline::mouseMoveEvent(QMouseEvent* event) {
    const QPointF at = event->position();
    const auto row =
        std::ranges::find_if(rows_, [&](const Row& each) { return at.y() < each.top + each.height; });
    if (!plot().contains(at) || row == rows_.end()) return set_hover(std::nullopt);
    set_hover(Position{static_cast<int>(row - rows_.begin()),
                       from_ + (at.x() - plot().left()) / plot().width() * (to_ - from_)});
}

void PhaseTimeline::mousePressEvent(QMouseEvent* event) {
    mouseMoveEvent(event);
    if (hovered_) emit rank_selected(hovered_->rank);
}

void PhaseTimeline::leaveEvent(QEvent* /*event*/) {
    set_hover(std::nullopt);
}

void PhaseTimeline::focusOutEvent(QFocusEvent* /*event*/) {
    set_hover(std::nullopt);
}

void PhaseTimeline::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key == Qt::Key_Escape || key == Qt::Key_End) return set_hover(std::nullopt);
    if (rows_.empty() || key < Qt::Key_Left || key > Qt::Key_Down) return QWidget::keyPressEvent(event);
    Position position = hovered_.value_or(Position{0, to_ + 1});
    if (hovered_ && (key == Qt::Key_Up || key == Qt::Key_Down)) {
        position.rank =
            std::clamp(position.rank + (key == Qt::Key_Up ? -1 : 1), 0, static_cast<int>(rows_.size()) - 1);
        return set_hover(position);
    }
    const bool back = !hovered_ || key == Qt::Key_Left;
    const PhaseSpan* current = hovered_span();
    const double now = position.time;
    for (const PhaseSpan& span : history_.spans(position.rank)) {
        const double middle = span.start + span.seconds / 2;
        if (&span == current || span.start + span.seconds <= from_ || span.start >= to_ ||
            (middle < now) != back)
            continue;
        position.time = middle;
        if (!back) break;
    }
    set_hover(position);
}

}  // namespace reins::ui
