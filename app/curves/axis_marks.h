// The events that are marked along the curves' x axis.
#pragma once

#include <QString>
#include <array>
#include <map>
#include <optional>

#include "app/run/run_records.h"

namespace reins::app {

class AxisMarks {
public:
    // In drawing order: the more important kinds come last.
    enum Kind { Checkpoint, Resume, Change, Alert };
    static constexpr std::array kKinds = {Checkpoint, Resume, Change, Alert};

    // Add events in log order.
    void add(const RunEvent& event);

    // The marks' texts, by step.
    const std::multimap<int, QString>& of(Kind kind) const { return marks_.at(kind); }
    // The nearest marked step after `step`, or before it.
    std::optional<int> next(int step, bool forwards) const;
    // The last checkpoint before `step` that the run still has.
    std::optional<int> checkpoint_before(int step) const;
    // One line per mark in the range, alerts first. Empty if there are no marks.
    QString describe(int from, int to) const;

private:
    std::array<std::multimap<int, QString>, kKinds.size()> marks_;
    bool has_started_ = false;
    QString restart_text_;  // text of the automatic restart that precedes the next start
};

}  // namespace reins::app
