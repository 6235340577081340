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
    // In the order of drawing: the later ones matter more.
    enum Kind { Checkpoint, Resume, Change, Alert };
    static constexpr std::array kKinds = {Checkpoint, Resume, Change, Alert};

    // In the order of the log.
    void add(const RunEvent& event);

    // Their texts by step.
    const std::multimap<int, QString>& of(Kind kind) const { return marks_.at(kind); }
    // The nearest marked step after `step`, or before it.
    std::optional<int> next(int step, bool forwards) const;
    // A line for each mark in the range, alerts first. Empty if there is none.
    QString describe(int from, int to) const;

private:
    std::array<std::multimap<int, QString>, kKinds.size()> marks_;
    bool has_started_ = false;
    QString restart_;  // what was said of an automatic one, just before it
};

}  // namespace reins::app
