#include "app/curves/axis_marks.h"

#include <QStringList>
#include <iterator>
#include <utility>

#include "app/widgets/formatting.h"
#include "schema/records/event_notes.h"

namespace reins::app {

void AxisMarks::add(const RunEvent& event) {
    if (event.type == "checkpoint") marks_[Checkpoint].emplace(event.step, "A checkpoint.");
    if (event.type == "change") marks_[Change].emplace(event.step, event.text);
    if (event.type == "alert") marks_[Alert].emplace(event.step, event.text);
    if (event.restart > 0) restart_text_ = event.text;
    marks_[Checkpoint].erase(event.pruned);
    if (event.type == "info" && is_fork_note(event.text.toStdString())) {
        // A fork has its parent's events, but only the checkpoint that it started from.
        marks_[Checkpoint] = {{event.step, "A checkpoint."}};
        marks_[Resume].erase(event.step);
        marks_[Resume].emplace(event.step, "The run was forked here.");
    }
    if (event.state != "starting") return;

    // The steps after this one will be repeated, so their marks no longer apply.
    for (auto& marks : marks_) marks.erase(marks.upper_bound(event.step), marks.end());
    if (std::exchange(has_started_, true)) {
        marks_[Resume].emplace(event.step,
                               restart_text_.isEmpty() ? "The run was resumed here." : restart_text_);
    }
    restart_text_.clear();
}

std::optional<int> AxisMarks::next(int step, bool forwards) const {
    std::optional<int> nearest;
    for (const auto& marks : marks_) {
        const auto position = forwards ? marks.upper_bound(step) : marks.lower_bound(step);
        if (position == (forwards ? marks.end() : marks.begin())) continue;
        const int found = forwards ? position->first : std::prev(position)->first;
        if (!nearest || (found < *nearest) == forwards) nearest = found;
    }
    return nearest;
}

std::optional<int> AxisMarks::checkpoint_before(int step) const {
    const auto later = of(Checkpoint).lower_bound(step);
    return later != of(Checkpoint).begin() ? std::optional(std::prev(later)->first) : std::nullopt;
}

QString AxisMarks::describe(int from, int to) const {
    constexpr int max_lines = 6;
    QStringList lines;
    for (const Kind kind : {Alert, Change, Resume, Checkpoint}) {
        for (auto mark = of(kind).lower_bound(from); mark != of(kind).end() && mark->first <= to; ++mark) {
            if (lines.size() == max_lines) return lines.join('\n') + "\nZoom in for more.";
            lines << QString("Step %1: ").arg(mark->first) + abbreviated(mark->second);
        }
    }
    return lines.join('\n');
}

}  // namespace reins::app
