#include "app/curves/downsampling.h"

#include <algorithm>
#include <utility>

namespace reins::app {
namespace {

constexpr qsizetype kLeafBucketSize = 16;
constexpr qsizetype kBucketFanOut = 4;

qsizetype bucket_size(size_t level) {
    return kLeafBucketSize << (2 * level);
}

}  // namespace

void Bucket::merge(const Bucket& later) {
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
    finite_count += later.finite_count;
    has_nonpositive = has_nonpositive || later.has_nonpositive;
}

Bucket Downsampler::point(const Series& series, qsizetype index, Smoother& smoother) const {
    const double value = series.values[index];
    const auto step = static_cast<int>(series.steps[index]);
    if (!std::isfinite(value)) return {.not_finite_step = step};
    if (positive_only_ && value <= 0)
        return {.smoothed_sum = smoother.next(value), .finite_count = 1, .has_nonpositive = true};
    return {value, value, smoother.next(value), step, step, -1, 1};
}

void Downsampler::extend(const Series& series) {
    if (series.steps.size() < size_) {
        levels_.clear();
        smoothers_.resize(1);
    }
    size_ = series.steps.size();
    for (qsizetype i = (std::ssize(smoothers_) - 1) * kLeafBucketSize; i + kLeafBucketSize < size_;) {
        Smoother smoother = smoothers_.back();
        Bucket merged;
        for (const qsizetype end = i + kLeafBucketSize; i < end; ++i)
            merged.merge(point(series, i, smoother));
        smoothers_.push_back(smoother);
        for (size_t level = 0;; ++level) {
            if (level == levels_.size()) levels_.emplace_back();
            std::vector<Bucket>& row = levels_[level];
            row.push_back(std::exchange(merged, {}));
            if (row.size() % kBucketFanOut != 0) break;
            for (auto child = row.end() - kBucketFanOut; child != row.end(); ++child) merged.merge(*child);
        }
    }
}

// Descends the pyramid only where a bucket is wider than a column.
class Downsampler::Slicer {
public:
    Slicer(const Downsampler& downsampler, const Series& series, const XScale& x_scale, double width)
        : downsampler_(downsampler), series_(series), x_scale_(x_scale), width_(width) {}

    // Adds the points in [begin, end).
    void add_points(qsizetype begin, qsizetype end) {
        begin_ = begin;
        end_ = end;
        column_ = std::nan("");
        if (begin < end) visit(downsampler_.levels_.size(), 0);
    }

    std::vector<Slice> slices;

private:
    double x_of(qsizetype index) const { return x_scale_.x_at(series_.steps[index]); }

    void visit(size_t level, qsizetype index) {
        const qsizetype begin = index * bucket_size(level);
        const qsizetype end = begin + bucket_size(level);
        if (end <= begin_ || begin >= end_) return;
        if (begin >= begin_ && end <= end_ && level < downsampler_.levels_.size() &&
            index < std::ssize(downsampler_.levels_[level])) {
            const double left = x_of(begin);
            const double right = x_of(end - 1);
            if (right - left <= width_) return add(downsampler_.levels_[level][index], (left + right) / 2);
        }
        if (level > 0) {
            for (qsizetype child = 0; child < kBucketFanOut; ++child)
                visit(level - 1, index * kBucketFanOut + child);
            return;
        }
        Smoother smoother = downsampler_.smoothers_[index];
        for (qsizetype i = begin; i < std::min(end, end_); ++i) {
            const Bucket point = downsampler_.point(series_, i, smoother);
            if (i >= begin_) add(point, x_of(i));
        }
    }

    // Columns count from x = 0, so that a curve keeps its shape while it is panned.
    void add(const Bucket& bucket, double x) {
        const double column = std::floor(x / width_);
        if (std::exchange(column_, column) != column) return slices.push_back({bucket, x});
        slices.back().merge(bucket);
        slices.back().x = (column + 0.5) * width_;
    }

    const Downsampler& downsampler_;
    const Series& series_;
    const XScale& x_scale_;
    double width_;
    qsizetype begin_ = 0;
    qsizetype end_ = 0;
    double column_ = 0;
};

std::vector<Slice> Downsampler::slices(const Series& series, const XScale& x_scale, double from, double to,
                                       int columns) const {
    const auto first = series.steps.begin();
    const auto last = first + size_;
    const qsizetype begin = std::lower_bound(first, last, x_scale.step_at(from)) - first;
    const qsizetype end = std::upper_bound(first + begin, last, x_scale.step_at(to)) - first;
    Slicer slicer(*this, series, x_scale, (to - from) / std::max(columns, 1));
    slicer.slices.reserve(std::min<qsizetype>(end - begin, std::max(columns, 1)) + 4);
    slicer.add_points(std::max<qsizetype>(begin - 1, 0), begin);
    slicer.add_points(begin, end);
    slicer.add_points(end, std::min(end + 1, size_));
    return std::move(slicer.slices);
}

}  // namespace reins::app
