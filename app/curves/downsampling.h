// A series thinned to a plot's columns, in a time that does not depend on its length. No extreme is lost.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "app/curves/metric_history.h"
#include "app/curves/x_scale.h"

namespace reins::app {

// What is kept of neighbouring points.
struct Stretch {
    double low = std::numeric_limits<double>::infinity();
    double high = -std::numeric_limits<double>::infinity();
    double smoothed_sum = 0;
    int low_step = 0;
    int high_step = 0;
    int not_finite_step = -1;  // the first, if there is one
    int finite = 0;            // points
    bool omits = false;        // a point that a log scale has no place for

    bool has_values() const { return low <= high; }
    // The mean of the smoothed points, or NaN.
    double smoothed() const { return finite > 0 ? smoothed_sum / finite : std::nan(""); }
    void take(const Stretch& later);
};

// The points in one column. A single point keeps its own x.
struct Slice : Stretch {
    double x = 0;
};

// A pyramid: each level joins four stretches of the one below.
class Outline {
public:
    Outline(double smoothing, bool positive_only)
        : positive_only_(positive_only), smoothers_{Smoother(smoothing)} {}

    // The series may have grown since the last call, and its last point may have moved.
    void extend(const Series& series);
    qsizetype size() const { return size_; }
    // Of the series as it was at extend(), from x = `from` to `to`, and the nearest point on each side.
    std::vector<Slice> slices(const Series& series, const Ruler& ruler, double from, double to,
                              int columns) const;

private:
    class Slicer;

    Stretch point(const Series& series, qsizetype index, Smoother& smoother) const;

    bool positive_only_;
    qsizetype size_ = 0;
    std::vector<std::vector<Stretch>> levels_;
    std::vector<Smoother> smoothers_;  // before each stretch of the lowest level, and after the last
};

}  // namespace reins::app
