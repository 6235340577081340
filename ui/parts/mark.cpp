#include "ui/parts/mark.h"

#include <QPainter>

#include "app/wording.h"
#include "contract/status.h"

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
