// The phase timeline with its legend, its range selector and the details of the hovered span.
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
