#include "ui/widgets/state_badge.h"

#include <QPainter>
#include <map>

#include "app/widgets/formatting.h"
#include "schema/ranks/collective_mismatch.h"
#include "schema/records/status.h"

namespace reins::ui {
namespace {

constexpr int kBadgeIconSize = 14;
constexpr int kBadgeGap = 5;
constexpr int kPillPadding = 8;

}  // namespace

Badge run_badge(RunState state) {
    const QString text = app::qt(to_string(state));
    switch (state) {
        case RunState::Starting:
            return {Icon::Ring, ColorRole::Accent, text};
        case RunState::Running:
            return {Icon::Dot, ColorRole::Accent, text};
        case RunState::Paused:
            return {Icon::Pause, ColorRole::Warning, text};
        case RunState::Finished:
            return {Icon::Check, ColorRole::Good, text};
        case RunState::Stopped:
            return {Icon::Square, ColorRole::Muted, text};
        case RunState::Failed:
            break;
    }
    return {Icon::Cross, ColorRole::Danger, text};
}

Badge rank_badge(const RankStatus& rank) {
    const QString text = app::qt(to_string(rank.state));
    switch (rank.state) {
        case RankState::Ok:
            return rank.heartbeat.phase == "ended" ? Badge{Icon::Square, ColorRole::Muted, "ended"}
                                                   : Badge{Icon::Dot, ColorRole::Good, text};
        case RankState::Waiting:
            return {Icon::Clock, ColorRole::Muted, text};
        case RankState::Slow:
            return {Icon::Clock, ColorRole::Warning, text};
        case RankState::Stalled:
        case RankState::Silent:
            return {Icon::Alert, ColorRole::Warning, text};
        case RankState::Dead:
            break;
    }
    return {Icon::Cross, ColorRole::Danger, text};
}

bool is_unhealthy(const RankStatus& rank) {
    return rank.state != RankState::Ok && rank.state != RankState::Waiting;
}

QList<Badge> rank_summary(const std::vector<RankStatus>& ranks) {
    constexpr size_t max_named = 4;
    std::map<std::tuple<bool, RankState, QString>, std::pair<Badge, std::vector<int>>, std::greater<>> groups;
    for (const RankStatus& rank : ranks) {
        const Badge badge = rank_badge(rank);
        auto& group = groups[{is_unhealthy(rank), rank.state, badge.text}];
        group.first = badge;
        group.second.push_back(rank.rank);
    }
    QList<Badge> badges;
    for (const auto& [order, group] : groups) {
        const auto& [badge, members] = group;
        const bool named = std::get<bool>(order) && members.size() <= max_named;
        badges << Badge{badge.icon, badge.color_role,
                        (named ? app::qt(name_ranks(members)) : app::counted(std::ssize(members), "rank")) +
                            ' ' + badge.text};
    }
    return badges;
}

StateBadge::StateBadge(Badge badge, Shape shape) : badge_(std::move(badge)), shape_(shape) {
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    setAccessibleName(badge_.text);
}

void StateBadge::set_badge(const Badge& badge) {
    if (std::exchange(badge_, badge) == badge) return;
    setAccessibleName(badge.text);
    updateGeometry();
    update();
}

QSize StateBadge::sizeHint() const {
    const int text_width =
        badge_.text.isEmpty() ? 0 : kBadgeGap + fontMetrics().horizontalAdvance(badge_.text) + 2;
    const QSize padding = shape_ == Shape::Pill ? QSize(2 * kPillPadding, 6) : QSize(0, 0);
    return QSize(kBadgeIconSize + text_width, fontMetrics().height()) + padding;
}

void StateBadge::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const QColor color = role_color(badge_.color_role);
    const int left = shape_ == Shape::Pill ? kPillPadding : 0;
    if (shape_ == Shape::Pill) {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(blend(color, colors().surface, 0.13));
        painter.drawRoundedRect(rect(), height() / 2.0, height() / 2.0);
    }
    paint_icon(painter, QRectF(left, 0, kBadgeIconSize, height()), badge_.icon, color);
    painter.setPen(shape_ == Shape::Pill ? color : colors().text);
    painter.drawText(rect().adjusted(left + kBadgeIconSize + kBadgeGap, 0, 0, 0), Qt::AlignVCenter,
                     badge_.text);
}

}  // namespace reins::ui
