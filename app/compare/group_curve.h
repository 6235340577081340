// The mean and standard deviation of several runs' series, which may differ in length and in their steps.
#pragma once

#include <optional>
#include <vector>

#include "app/curves/series.h"

namespace reins::app {

struct GroupPoint {
    int step = 0;
    double x = 0;  // the step, unless plotted against another metric
    double value = 0;
    double deviation = 0;  // the sample standard deviation over the runs
};
using GroupLine = std::vector<GroupPoint>;

struct GroupCurve {
    // Covers only the steps that every run spans, since a mean would jump where one run drops out.
    GroupLine mean;
    // The parts of single runs before and after those steps.
    std::vector<GroupLine> remainders;
    int runs = 0;  // those with any value

    // The mean's last point up to `step`, or its very last. Null if there is none.
    const GroupPoint* at(std::optional<int> step) const;
};

// Has a point at each run's steps. A run that has no value at such a step is interpolated linearly.
GroupCurve group_curve(std::vector<Series> runs);
// Takes the x of each point from the values of `x`, whose runs must have the same steps.
GroupCurve plotted_against(GroupCurve curve, const GroupCurve& x);
// The mean of each `width` steps, placed at the last of them. Step 0 stays by itself.
Series binned(const Series& series, int width);

}  // namespace reins::app
