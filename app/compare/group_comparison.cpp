#include "app/compare/group_comparison.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"

namespace reins::app {

// Shares its data with the run's history, so it is cheap to copy and safe to read on another thread.
struct ComparedSeries {
    Series values;
    Series kl;
};
using SeriesByGroup = std::vector<std::vector<ComparedSeries>>;

namespace {

constexpr int kCompareRefreshMs = 200;
constexpr qsizetype kMaxComparedPoints = 120;

QString eval_set_of(const QString& metric) {
    return qt(parse_metric_name(metric.toStdString()).set);
}

// Keeps the steps at which the KL is known, and gives both series exactly those steps.
ComparedSeries with_kl_at_each_step(const ComparedSeries& run) {
    ComparedSeries paired;
    for (qsizetype i = 0; i < run.values.steps.size(); ++i) {
        const double kl = kl_at(run.kl, static_cast<int>(run.values.steps[i]));
        if (std::isnan(kl)) continue;
        paired.values.steps << run.values.steps[i];
        paired.values.values << run.values.values[i];
        paired.kl.values << kl;
    }
    paired.kl.steps = paired.values.steps;
    return paired;
}

void add_group_curves(GroupsPlotted::Plot& plot, const SeriesByGroup& groups) {
    for (const auto& group : groups) {
        for (const ComparedSeries& run : group) {
            if (run.values.steps.size() <= kMaxComparedPoints) continue;
            plot.steps_per_point =
                std::max(plot.steps_per_point,
                         static_cast<int>(std::ceil(run.values.steps.back() / kMaxComparedPoints)));
        }
    }
    for (const auto& group : groups) {
        std::vector<Series> values;
        std::vector<Series> kls;
        for (const ComparedSeries& recorded : group) {
            const ComparedSeries run = plot.choice.against_kl ? with_kl_at_each_step(recorded) : recorded;
            values.push_back(binned(run.values, plot.steps_per_point));
            kls.push_back(binned(run.kl, plot.steps_per_point));
        }
        GroupCurve curve = group_curve(std::move(values));
        if (plot.choice.against_kl) curve = plotted_against(std::move(curve), group_curve(std::move(kls)));
        plot.curves.push_back(std::move(curve));
    }
}

}  // namespace

QString PlotChoice::title() const {
    return metric_label(metric) + (against_kl ? " against KL" : "");
}

GroupComparison::GroupComparison(QObject* parent) : QObject(parent) {
    timer_.setSingleShot(true);
    connect(&timer_, &QTimer::timeout, this, &GroupComparison::compute);
    for (const auto signal : {&OverlaidRuns::restarted, &OverlaidRuns::extended})
        connect(&runs_, signal, this, [this] { schedule(kCompareRefreshMs); });
}

void GroupComparison::show(std::vector<RunGroup> groups) {
    std::vector<RunToOverlay> sources;
    size_t kept = 0;
    for (; kept < groups.size(); ++kept) {
        std::vector<RunToOverlay>& runs = groups[kept].runs;
        // Part of a group would give a different mean, so only the first group may exceed the limit.
        if (kept > 0 && sources.size() + runs.size() > kMaxComparedRuns) break;
        sources.insert(sources.end(), runs.begin(), runs.end());
    }
    omitted_groups_ = groups.size() - kept;
    groups.resize(kept);

    std::vector<int> styles(kept, -1);
    const auto is_taken = [&](int style) { return std::ranges::count(styles, style) > 0; };
    for (size_t i = 0; i < kept; ++i) {
        for (size_t old = 0; old < groups_.size() && styles[i] < 0; ++old) {
            if (groups_[old].label == groups[i].label && !is_taken(style_indices_[old]))
                styles[i] = style_indices_[old];
        }
    }
    int next = 0;
    for (int& style : styles) {
        while (style < 0 && is_taken(next)) ++next;
        if (style < 0) style = next;
    }
    groups_ = std::move(groups);
    style_indices_ = std::move(styles);
    runs_.show(sources);
    schedule(0);
}

void GroupComparison::choose(size_t plot, const PlotChoice& choice) {
    chosen_.at(plot) = choice;
    schedule(0);
}

void GroupComparison::set_paused(bool paused) {
    is_paused_ = paused;
    if (is_stale_) schedule(0);
}

void GroupComparison::schedule(int delay_ms) {
    is_stale_ = true;
    if (!is_paused_ && !is_computing_ && (delay_ms == 0 || !timer_.isActive())) timer_.start(delay_ms);
}

const OverlaidRun& GroupComparison::followed(const RunToOverlay& source) const {
    return **std::ranges::find_if(runs_.runs(), [&](const auto& run) {
        return run->source.folder == source.folder && run->source.host == source.host;
    });
}

// Eval metrics, then eval rewards against KL, then training metrics.
QList<PlotChoice> GroupComparison::list_choices() const {
    QStringList names;
    for (const auto& run : runs_.runs()) names += run->history.recorded_names();
    QList<PlotChoice> evals;
    QList<PlotChoice> frontiers;
    QList<PlotChoice> training;
    for (const QString& name : by_importance(names)) {
        const MetricName parts = parse_metric_name(name.toStdString());
        (parts.is_eval ? evals : training) << PlotChoice{name};
        const auto has_kl = [&](const auto& run) {
            return !frontier_kl(run->history, qt(parts.set)).steps.isEmpty();
        };
        if (parts.is_eval && parts.measure == "reward/mean" && std::ranges::any_of(runs_.runs(), has_kl))
            frontiers << PlotChoice{name, true};
    }
    return evals + frontiers + training;
}

PlotChoice GroupComparison::choice_of(size_t plot, const QList<PlotChoice>& choices) const {
    if (choices.contains(chosen_.at(plot))) return chosen_.at(plot);
    if (plot == 0 || choices.size() < 2) return choices.value(static_cast<qsizetype>(plot));
    const auto second = std::find_if(choices.begin() + 1, choices.end(), [](const PlotChoice& choice) {
        return choice.against_kl || !parse_metric_name(choice.metric.toStdString()).is_eval;
    });
    return second != choices.end() ? *second : choices[1];
}

void GroupComparison::compute() {
    GroupsPlotted next{.choices = list_choices(), .omitted_groups = omitted_groups_};
    std::array<SeriesByGroup, 2> series;
    for (size_t plot = 0; plot < series.size(); ++plot) {
        next.plots.at(plot).choice = choice_of(plot, next.choices);
        series.at(plot).resize(groups_.size());
    }
    for (size_t group = 0; group < groups_.size(); ++group) {
        QStringList problems;
        for (const RunToOverlay& source : groups_[group].runs) {
            const OverlaidRun& run = followed(source);
            if (!run.problem.isEmpty()) problems << source.name + ": " + abbreviated(run.problem);
            next.is_loading |= run.is_loading && run.problem.isEmpty();
            for (size_t plot = 0; plot < series.size(); ++plot) {
                const auto& [metric, against_kl] = next.plots.at(plot).choice;
                series.at(plot)[group].push_back(
                    {run.history.series(metric),
                     against_kl ? frontier_kl(run.history, eval_set_of(metric)) : Series()});
            }
        }
        next.groups.push_back({groups_[group].label, style_indices_[group],
                               static_cast<int>(groups_[group].runs.size()), problems.join('\n')});
    }
    is_stale_ = false;
    is_computing_ = true;
    in_background(
        this,
        [next = std::move(next), series = std::move(series)] {
            GroupsPlotted plotted = next;
            for (size_t plot = 0; plot < series.size(); ++plot)
                add_group_curves(plotted.plots.at(plot), series.at(plot));
            return plotted;
        },
        [this](GroupsPlotted plotted) {
            plotted_ = std::move(plotted);
            is_computing_ = false;
            if (is_stale_) schedule(kCompareRefreshMs);
            emit changed();
        });
}

}  // namespace reins::app
