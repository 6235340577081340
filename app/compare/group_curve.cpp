#include "app/compare/group_curve.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <set>
#include <utility>

#include "schema/config/score_shaping.h"

namespace reins::app {
namespace {

double interpolated_at(const Series& series, double step) {
    const qsizetype i =
        std::lower_bound(series.steps.begin(), series.steps.end() - 1, step) - series.steps.begin();
    if (i == 0 || series.steps[i] <= step) return series.values[i];
    const double fraction = (step - series.steps[i - 1]) / (series.steps[i] - series.steps[i - 1]);
    return series.values[i - 1] + fraction * (series.values[i] - series.values[i - 1]);
}

GroupPoint mean_point(const std::vector<Series>& runs, double step) {
    RunningMoments moments;
    for (const Series& run : runs) moments.add(interpolated_at(run, step));
    return {static_cast<int>(step), step, moments.mean, moments.stddev()};
}

// Includes both ends.
GroupLine part_of_run(const Series& run, double from, double to) {
    const auto point = [&](double step) {
        return GroupPoint{static_cast<int>(step), step, interpolated_at(run, step)};
    };
    GroupLine part{point(from)};
    for (const double step : run.steps) {
        if (step > from && step < to) part.push_back(point(step));
    }
    if (to > from) part.push_back(point(to));
    return part;
}

}  // namespace

const GroupPoint* GroupCurve::at(std::optional<int> step) const {
    const auto after = step ? std::ranges::upper_bound(mean, *step, {}, &GroupPoint::step) : mean.end();
    return after != mean.begin() ? &*std::prev(after) : nullptr;
}

GroupCurve group_curve(std::vector<Series> runs) {
    std::erase_if(runs, [](const Series& run) { return run.steps.isEmpty(); });
    double from = 0;
    double to = std::numeric_limits<double>::infinity();
    std::set<double> steps;
    for (const Series& run : runs) {
        from = std::max(from, run.steps.front());
        to = std::min(to, run.steps.back());
        steps.insert(run.steps.begin(), run.steps.end());
    }
    GroupCurve curve{.runs = static_cast<int>(runs.size())};
    for (const double step : steps) {
        if (step >= from && step <= to) curve.mean.push_back(mean_point(runs, step));
    }
    for (const Series& run : runs) {
        const double first = run.steps.front();
        const double last = run.steps.back();
        if (from > to) {
            curve.remainders.push_back(part_of_run(run, first, last));
            continue;
        }
        if (first < from) curve.remainders.push_back(part_of_run(run, first, from));
        if (last > to) curve.remainders.push_back(part_of_run(run, to, last));
    }
    return curve;
}

GroupCurve plotted_against(GroupCurve curve, const GroupCurve& x) {
    const auto place = [](GroupLine& line, const GroupLine& xs) {
        for (size_t i = 0; i < line.size(); ++i) line[i].x = xs.at(i).value;
    };
    place(curve.mean, x.mean);
    for (size_t i = 0; i < curve.remainders.size(); ++i) place(curve.remainders[i], x.remainders.at(i));
    return curve;
}

Series binned(const Series& series, int width) {
    Series means;
    for (qsizetype i = 0; i < series.steps.size();) {
        const double end = std::max(std::ceil(series.steps[i] / width) * width, series.steps[i]);
        const qsizetype first = i;
        double sum = 0;
        for (; i < series.steps.size() && series.steps[i] <= end; ++i) sum += series.values[i];
        means.steps << series.steps[i - 1];
        means.values << sum / static_cast<double>(i - first);
    }
    return means;
}

}  // namespace reins::app
