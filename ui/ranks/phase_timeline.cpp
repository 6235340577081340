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
constexpr int kShareWidth = 54;
constexpr int kFullRow = 18;
constexpr int kRowsHeight = 200;  // what many ranks share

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
    const int usual = std::clamp(kRowsHeight / std::max(1, static_cast<int>(ranks.size())), 3, 30);
    const bool few_troubled = std::ranges::count_if(ranks, is_troubled) <= 8;
    rows_.clear();
    int top = kAxisHeight;
    for (const RankStatus& rank : ranks) {
        const bool stands_out = rank.rank == selected || (few_troubled && is_troubled(rank));
        rows_.push_back({top, stands_out ? std::max(usual, kFullRow) : usual,
                         is_troubled(rank) ? std::optional(rank_mark(rank)) : std::nullopt});
        top += rows_.back().height;
    }
    setFixedHeight(top + 2);
    point_at(pointed_ && pointed_->rank < std::ssize(rows_) ? pointed_ : std::nullopt);
}

void PhaseTimeline::set_reach(size_t spans) {
    reach_ = spans;
    point_at(std::nullopt);
}

void PhaseTimeline::fit_range() {
    to_ = history_.end();
    from_ = std::min(history_.start_of_last(reach_), to_ - 0.1);
}

void PhaseTimeline::point_at(std::optional<Place> place) {
    pointed_ = place;
    if (!place) fit_range();
    QString figures;
    if (const PhaseSpan* span = pointed_span()) {
        figures = QString("Rank %1 · %2 at %3 · %4, of which it waited %5")
                      .arg(place->rank)
                      .arg(app::qt(span->phase), clock_time(span->start),
                           app::seconds_in_words(span->seconds), app::seconds_in_words(span->waited));
    } else if (place) {
        figures = QString("Rank %1 · in no phase that it told of").arg(place->rank);
    }
    setAccessibleDescription(figures);
    emit pointed(figures);
    update();
}

const PhaseSpan* PhaseTimeline::pointed_span() const {
    if (!pointed_) return nullptr;
    const std::deque<PhaseSpan>& spans = history_.spans(pointed_->rank);
    const auto after = std::ranges::upper_bound(spans, pointed_->time, {}, &PhaseSpan::start);
    if (after == spans.begin()) return nullptr;
    const PhaseSpan& span = *(after - 1);
    return pointed_->time <= span.start + span.seconds ? &span : nullptr;
}

QRectF PhaseTimeline::plot() const {
    return QRectF(rect()).adjusted(kNameWidth, kAxisHeight, -kShareWidth, 0);
}

double PhaseTimeline::x_of(double time) const {
    return plot().left() + std::clamp((time - from_) / (to_ - from_), 0.0, 1.0) * plot().width();
}

void PhaseTimeline::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setFont(scaled_font(0.85));
    paint_axis(painter);
    for (int rank = 0; rank < std::ssize(rows_); ++rank) paint_row(painter, rank);
    if (const PhaseSpan* span = pointed_span()) {
        const Row& row = rows_[pointed_->rank];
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
        if (right <= std::max(left, drawn_to)) continue;  // at most one for each pixel
        drawn_to = right;
        const double waiting = span.waited > 0 ? (x_of(stop) - x_of(stop - span.waited)) / (right - left) : 0;
        paint_phase(painter,
                    QRectF(left, lane.top(), right - left - (right - left > 4 ? 1 : 0), lane.height()),
                    app::qt(span.phase), waiting);
    }

    const bool is_full = row.height >= painter.fontMetrics().height();
    const QRectF line(0, lane.center().y() - 8, width(), 16);
    if (row.trouble && !spans.empty()) {
        // A rank that is frozen or dead tells no more.
        const double last = x_of(spans.back().start + spans.back().seconds);
        painter.setPen(QPen(color(row.trouble->tone), 1.5, Qt::DotLine));
        if (plot().right() - last > 8)
            painter.drawLine(QLineF(last + 2, line.center().y(), plot().right(), line.center().y()));
    }
    if (row.trouble && is_full)
        paint_glyph(painter, QRectF(0, line.top(), 13, 16), row.trouble->glyph, color(row.trouble->tone));
    // Thin rows are numbered now and then, clear of the full ones.
    const bool has_room = std::ranges::none_of(rows_, [&](const Row& other) {
        return other.height > row.height && std::abs(other.top + other.height / 2.0 - lane.center().y()) < 14;
    });
    if (!is_full && !(has_room && rank % (row.height < 6 ? 8 : 4) == 0)) return;
    painter.setPen(row.trouble ? color(row.trouble->tone) : is_full ? colors().text : colors().muted);
    painter.drawText(line.adjusted(0, 0, kNameWidth - 6 - width(), 0), Qt::AlignRight | Qt::AlignVCenter,
                     (rows_.size() > 100 ? "" : "rank ") + QString::number(rank));
    painter.drawText(line.adjusted(0, 0, -2, 0), Qt::AlignRight | Qt::AlignVCenter,
                     QString("%1%").arg(std::lround(100 * history_.waiting_share(rank, from_, to_))));
}

void PhaseTimeline::mouseMoveEvent(QMouseEvent* event) {
    const QPointF at = event->position();
    const auto row =
        std::ranges::find_if(rows_, [&](const Row& each) { return at.y() < each.top + each.height; });
    if (!plot().contains(at) || row == rows_.end()) return point_at(std::nullopt);
    point_at(Place{static_cast<int>(row - rows_.begin()),
                   from_ + (at.x() - plot().left()) / plot().width() * (to_ - from_)});
}

void PhaseTimeline::mousePressEvent(QMouseEvent* event) {
    mouseMoveEvent(event);
    if (pointed_) emit rank_chosen(pointed_->rank);
}

void PhaseTimeline::leaveEvent(QEvent* /*event*/) {
    point_at(std::nullopt);
}

void PhaseTimeline::focusOutEvent(QFocusEvent* /*event*/) {
    point_at(std::nullopt);
}

void PhaseTimeline::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key == Qt::Key_Escape || key == Qt::Key_End) return point_at(std::nullopt);
    if (rows_.empty() || key < Qt::Key_Left || key > Qt::Key_Down) return QWidget::keyPressEvent(event);
    Place place = pointed_.value_or(Place{0, to_ + 1});
    if (pointed_ && (key == Qt::Key_Up || key == Qt::Key_Down)) {
        place.rank =
            std::clamp(place.rank + (key == Qt::Key_Up ? -1 : 1), 0, static_cast<int>(rows_.size()) - 1);
        return point_at(place);
    }
    const bool back = !pointed_ || key == Qt::Key_Left;
    const PhaseSpan* current = pointed_span();
    const double now = place.time;
    for (const PhaseSpan& span : history_.spans(place.rank)) {
        const double middle = span.start + span.seconds / 2;
        if (&span == current || span.start + span.seconds <= from_ || span.start >= to_ ||
            (middle < now) != back)
            continue;
        place.time = middle;
        if (!back) break;
    }
    point_at(place);
}

}  // namespace reins::ui
