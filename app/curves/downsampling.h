// Downsamples a series to a plot's pixel columns, keeping all extremes. The cost does not depend on its
// length.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "app/curves/metric_history.h"
#include "app/curves/x_scale.h"

namespace reins::app {

// A summary of consecutive points.
struct Bucket {
    double low = std::numeric_limits<double>::infinity();
    double high = -std::numeric_limits<double>::infinity();
    double smoothed_sum = 0;
    int low_step = 0;
    int high_step = 0;
    int not_finite_step = -1;      // first step with a non-finite value; -1 if none
    int finite_count = 0;          // number of finite points
    bool has_nonpositive = false;  // holds a point that a log scale cannot show

    bool has_values() const { return low <= high; }
    // The mean of the smoothed points, or NaN.
    double smoothed() const { return finite_count > 0 ? smoothed_sum / finite_count : std::nan(""); }
    void merge(const Bucket& later);
};

// The points in one pixel column. A single point keeps its own x.
struct Slice : Bucket {
    double x = 0;
};

// A pyramid of buckets: each bucket merges four from the level below.
class Downsampler {
public:
    Downsampler(double smoothing, bool positive_only)
        : positive_only_(positive_only), smoothers_{Smoother(smoothing)} {}

    // Since the last call, the series may have grown and its last point may have changed.
    void extend(const Series& series);
    qsizetype size() const { return size_; }
    // Covers x from `from` to `to`, plus the nearest point on each side, as of the last extend().
    std::vector<Slice> slices(const Series& series, const XScale& x_scale, double from, double to,
                              int columns) const;

private:
    class Slicer;

    Bucket point(const Series& series, qsizetype index, Smoother& smoother) const;

    bool positive_only_;
    qsizetype size_ = 0;
    std::vector<std::vector<Bucket>> levels_;
    std::vector<Smoother> smoothers_;  // state before each leaf bucket, and after the last
};

}  // namespace reins::app
