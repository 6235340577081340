#include "app/curves/downsampling.h"

#include <algorithm>
#include <utility>

namespace reins::app {
namespace {

constexpr qsizetype kLowestStretch = 16;
constexpr qsizetype kStretchesJoined = 4;

qsizetype stretch_length(size_t level) {
    return kLowestStretch << (2 * level);
}

}  // namespace

void Stretch::take(const Stretch& later) {
    if (later.low < low) {
        low = later.low;
        low_step = later.low_step;
    }
    if (later.high > high) {
        high = later.high;
        high_step = later.high_step;
    }
    if (not_finite_step < 0) not_finite_step = later.not_finite_step;
    smoothed_sum += later.smoothed_sum;
    finite += later.finite;
    omits = omits || later.omits;
}

Stretch Outline::point(const Series& series, qsizetype index, Smoother& smoother) const {
    const double value = series.values[index];
    const auto step = static_cast<int>(series.steps[index]);
    if (!std::isfinite(value)) return {.not_finite_step = step};
    if (positive_only_ && value <= 0)
        return {.smoothed_sum = smoother.next(value), .finite = 1, .omits = true};
    return {value, value, smoother.next(value), step, step, -1, 1};
}

void Outline::extend(const Series& series) {
    if (series.steps.size() < size_) {
        levels_.clear();
        smoothers_.resize(1);
    }
    size_ = series.steps.size();
    for (qsizetype i = (std::ssize(smoothers_) - 1) * kLowestStretch; i + kLowestStretch < size_;) {
        Smoother smoother = smoothers_.back();
        Stretch joined;
        for (const qsizetype end = i + kLowestStretch; i < end; ++i) joined.take(point(series, i, smoother));
        smoothers_.push_back(smoother);
        for (size_t level = 0;; ++level) {
            if (level == levels_.size()) levels_.emplace_back();
            std::vector<Stretch>& row = levels_[level];
            row.push_back(std::exchange(joined, {}));
            if (row.size() % kStretchesJoined != 0) break;
            for (auto part = row.end() - kStretchesJoined; part != row.end(); ++part) joined.take(*part);
        }
    }
}

// Goes down the pyramid only where a stretch is wider than a column.
class Outline::Slicer {
public:
    Slicer(const Outline& outline, const Series& series, const Ruler& ruler, double width)
        : outline_(outline), series_(series), ruler_(ruler), width_(width) {}

    // The points from `begin` up to `end`, which is left out.
    void add_points(qsizetype begin, qsizetype end) {
        begin_ = begin;
        end_ = end;
        column_ = std::nan("");
        if (begin < end) visit(outline_.levels_.size(), 0);
    }

    std::vector<Slice> slices;

private:
    double x_of(qsizetype index) const { return ruler_.x_at(series_.steps[index]); }

    void visit(size_t level, qsizetype index) {
        const qsizetype begin = index * stretch_length(level);
        const qsizetype end = begin + stretch_length(level);
        if (end <= begin_ || begin >= end_) return;
        if (begin >= begin_ && end <= end_ && level < outline_.levels_.size() &&
            index < std::ssize(outline_.levels_[level])) {
            const double left = x_of(begin);
            const double right = x_of(end - 1);
            if (right - left <= width_) return add(outline_.levels_[level][index], (left + right) / 2);
        }
        if (level > 0) {
            for (qsizetype part = 0; part < kStretchesJoined; ++part)
                visit(level - 1, index * kStretchesJoined + part);
            return;
        }
        Smoother smoother = outline_.smoothers_[index];
        for (qsizetype i = begin; i < std::min(end, end_); ++i) {
            const Stretch point = outline_.point(series_, i, smoother);
            if (i >= begin_) add(point, x_of(i));
        }
    }

    // Columns count from x = 0, so that a curve keeps its shape while it is panned.
    void add(const Stretch& stretch, double x) {
        const double column = std::floor(x / width_);
        if (std::exchange(column_, column) != column) return slices.push_back({stretch, x});
        slices.back().take(stretch);
        slices.back().x = (column + 0.5) * width_;
    }

    const Outline& outline_;
    const Series& series_;
    const Ruler& ruler_;
    double width_;
    qsizetype begin_ = 0;
    qsizetype end_ = 0;
    double column_ = 0;
};

std::vector<Slice> Outline::slices(const Series& series, const Ruler& ruler, double from, double to,
                                   int columns) const {
    const auto first = series.steps.begin();
    const auto last = first + size_;
    const qsizetype begin = std::lower_bound(first, last, ruler.step_at(from)) - first;
    const qsizetype end = std::upper_bound(first + begin, last, ruler.step_at(to)) - first;
    Slicer slicer(*this, series, ruler, (to - from) / std::max(columns, 1));
    slicer.slices.reserve(std::min<qsizetype>(end - begin, std::max(columns, 1)) + 4);
    slicer.add_points(std::max<qsizetype>(begin - 1, 0), begin);
    slicer.add_points(begin, end);
    slicer.add_points(end, std::min(end + 1, size_));
    return std::move(slicer.slices);
}

}  // namespace reins::app
