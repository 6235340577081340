// The timeline of phases with its legend, its range and the figures of the span that is pointed at.
#pragma once

#include <QFrame>

namespace reins::app {
class PhaseHistory;
}

namespace reins::ui {

class PhaseTimeline;

class TimelineCard : public QFrame {
public:
    TimelineCard(PhaseTimeline* timeline, const app::PhaseHistory& history);
};

}  // namespace reins::ui
