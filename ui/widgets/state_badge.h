// Shows a state as an icon, a colour and a label, so that colour is never the only cue.
#pragma once

#include <QWidget>
#include <vector>

#include "ui/theme/icon.h"

namespace reins {
enum class RunState;
struct RankStatus;
}  // namespace reins

namespace reins::ui {

struct Badge {
    Icon icon = Icon::Ring;
    ColorRole color_role = ColorRole::Muted;
    QString text;

    bool operator==(const Badge&) const = default;
};

Badge run_badge(RunState state);
Badge rank_badge(const RankStatus& rank);
// True if the rank is slow, stalled, silent or dead. A waiting rank is held up by another, so it does not
// count.
bool is_unhealthy(const RankStatus& rank);
// One badge per state, worst first: "rank 17 silent", "63 ranks waiting".
QList<Badge> rank_summary(const std::vector<RankStatus>& ranks);

class StateBadge : public QWidget {
    Q_OBJECT

public:
    enum class Shape { Plain, Pill };

    explicit StateBadge(Badge badge = {}, Shape shape = Shape::Plain);

    const Badge& badge() const { return badge_; }
    void set_badge(const Badge& badge);
    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Badge badge_;
    Shape shape_;
};

}  // namespace reins::ui
