#include "ui/widgets/state_badge.h"

#include <QPainter>
#include <map>

#include "app/widgets/formatting.h"
#include "schema/ranks/collective_mismatch.h"
#include "schema/records/status.h"

namespace reins::ui {
namespace {

constexpr int kMarkGlyph = 14;
constexpr int kMarkGap = 5;
constexpr int kPillPadding = 8;

}  // namespace

Mark run_mark(RunState state) {
    const QString word = app::qt(to_string(state));
    switch (state) {
        case RunState::Starting:
            return {Glyph::Ring, Tone::Accent, word};
        case RunState::Running:
            return {Glyph::Dot, Tone::Accent, word};
        case RunState::Paused:
            return {Glyph::Pause, Tone::Warning, word};
        case RunState::Finished:
            return {Glyph::Check, Tone::Good, word};
        case RunState::Stopped:
            return {Glyph::Square, Tone::Muted, word};
        case RunState::Failed:
            break;
    }
    return {Glyph::Cross, Tone::Danger, word};
}

Mark rank_mark(const RankStatus& rank) {
    const QString word = app::qt(to_string(rank.state));
    switch (rank.state) {
        case RankState::Ok:
            return rank.beat.phase == "ended" ? Mark{Glyph::Square, Tone::Muted, "ended"}
                                              : Mark{Glyph::Dot, Tone::Good, word};
        case RankState::Waiting:
            return {Glyph::Clock, Tone::Muted, word};
        case RankState::Slow:
            return {Glyph::Clock, Tone::Warning, word};
        case RankState::Stalled:
        case RankState::Silent:
            return {Glyph::Alert, Tone::Warning, word};
        case RankState::Dead:
            break;
    }
    return {Glyph::Cross, Tone::Danger, word};
}

bool is_troubled(const RankStatus& rank) {
    return rank.state != RankState::Ok && rank.state != RankState::Waiting;
}

QList<Mark> rank_summary(const std::vector<RankStatus>& ranks) {
    constexpr size_t most_named = 4;
    std::map<std::tuple<bool, RankState, QString>, std::pair<Mark, std::vector<int>>, std::greater<>> groups;
    for (const RankStatus& rank : ranks) {
        const Mark mark = rank_mark(rank);
        auto& group = groups[{is_troubled(rank), rank.state, mark.word}];
        group.first = mark;
        group.second.push_back(rank.rank);
    }
    QList<Mark> marks;
    for (const auto& [order, group] : groups) {
        const auto& [mark, members] = group;
        const bool named = std::get<bool>(order) && members.size() <= most_named;
        marks << Mark{mark.glyph, mark.tone,
                      (named ? app::qt(name_ranks(members)) : app::counted(std::ssize(members), "rank")) +
                          ' ' + mark.word};
    }
    return marks;
}

MarkLabel::MarkLabel(Mark mark, Look look) : mark_(std::move(mark)), look_(look) {
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    setAccessibleName(mark_.word);
}

void MarkLabel::set_mark(const Mark& mark) {
    if (std::exchange(mark_, mark) == mark) return;
    setAccessibleName(mark.word);
    updateGeometry();
    update();
}

QSize MarkLabel::sizeHint() const {
    const int text = mark_.word.isEmpty() ? 0 : kMarkGap + fontMetrics().horizontalAdvance(mark_.word) + 2;
    const QSize padding = look_ == Look::Pill ? QSize(2 * kPillPadding, 6) : QSize(0, 0);
    return QSize(kMarkGlyph + text, fontMetrics().height()) + padding;
}

void MarkLabel::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const QColor ink = color(mark_.tone);
    const int left = look_ == Look::Pill ? kPillPadding : 0;
    if (look_ == Look::Pill) {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(blend(ink, colors().surface, 0.13));
        painter.drawRoundedRect(rect(), height() / 2.0, height() / 2.0);
    }
    paint_glyph(painter, QRectF(left, 0, kMarkGlyph, height()), mark_.glyph, ink);
    painter.setPen(look_ == Look::Pill ? ink : colors().text);
    painter.drawText(rect().adjusted(left + kMarkGlyph + kMarkGap, 0, 0, 0), Qt::AlignVCenter, mark_.word);
}

}  // namespace reins::ui
