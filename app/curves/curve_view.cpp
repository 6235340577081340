#include "app/curves/curve_view.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "app/run/attached_run.h"

namespace reins::app {
namespace {

const Series* null_if_empty(const Series& series) {
    return series.steps.isEmpty() ? nullptr : &series;
}

int round_to_step(double step) {
    return static_cast<int>(std::clamp<double>(std::round(step), 0, std::numeric_limits<int>::max() - 100));
}

bool is_metric_of_one_tool(const QString& metric) {
    return metric.startsWith("tools/") && metric.count('/') > 1;
}

}  // namespace

QString std_metric_name(const QString& metric) {
    if (metric == "reward/mean") return "reward/std";
    return metric.startsWith("reward/") ? "spread/" + metric.section('/', 1) : QString();
}

CurveView::CurveView(AttachedRun& run, CurveOptions& options, QObject* parent)
    : QObject(parent), run_(run), options_(options) {
    refresh_timer_.setSingleShot(true);
    refresh_timer_.setInterval(30);
    connect(&refresh_timer_, &QTimer::timeout, this, &CurveView::refresh);
    connect(&run, &AttachedRun::records_added, this, &CurveView::schedule_refresh);
    // A watched job's alerts arrive separately from its records.
    connect(&run.events(), &EventTable::rowsInserted, this, &CurveView::schedule_refresh);
    connect(&run, &AttachedRun::rewound, this, [this] {
        restart();
        refresh();
    });
    connect(&run.splits(), &SampleSplits::changed, this, &CurveView::restart);
    connect(&run.splits(), &SampleSplits::extended, this, [this] {
        if (is_split()) restart();  // its series were reallocated
    });
    connect(&options.overlay, &OverlaidRuns::extended, this, &CurveView::schedule_refresh);
    connect(&options.overlay, &OverlaidRuns::restarted, this, &CurveView::restart);
}

void CurveView::restart() {
    emit restarted();
    schedule_refresh();
}

void CurveView::schedule_refresh() {
    if (!refresh_timer_.isActive()) refresh_timer_.start();
}

void CurveView::refresh() {
    refresh_timer_.stop();
    // On a short run a moving average lags so visibly that it misses the latest value.
    constexpr int min_smoothed_steps = 50;
    const int level =
        options_.smoothing.value_or(run_.history().last_step().value_or(0) < min_smoothed_steps ? 0 : 4);
    if (std::exchange(smoothing_level_, level) != level) emit restarted();
    double farthest = 0;
    for (const auto& other : options_.overlay.runs())
        farthest =
            std::max(farthest, XScale(other->history, unit()).x_at(other->history.last_step().value_or(0)));
    axis_.set_overlay_end(round_to_step(std::ceil(x_scale().step_at(farthest))));
    axis_.set_last_step(run_.history().last_step().value_or(0));
    emit changed();
}

const AxisMarks& CurveView::marks() const {
    return run_.marks();
}

XUnit CurveView::unit() const {
    return XScale(run_.history(), options_.unit).is_known() ? options_.unit : XUnit::Steps;
}

XScale CurveView::x_scale() const {
    return {run_.history(), unit()};
}

double CurveView::smoothing() const {
    return 1 - std::pow(10, -smoothing_level_ / 10.0);
}

bool CurveView::is_split() const {
    return !is_overlaid() && !run_.splits().column().isEmpty();
}

int CurveView::clamped_cursor() const {
    return std::min(axis_.cursor(), run_.history().last_step().value_or(0));
}

std::optional<int> CurveView::step_in(const MetricHistory& other) const {
    if (!axis_.has_cursor()) return other.last_step();
    const XScale other_scale(other, unit());
    const int step = round_to_step(other_scale.step_at(x_scale().x_at(axis_.cursor())));
    return other_scale.is_known() && step <= other.last_step().value_or(-1) ? std::optional(step)
                                                                            : std::nullopt;
}

QStringList CurveView::metrics() const {
    QStringList names = run_.history().names();
    for (const auto& other : options_.overlay.runs()) names += other->history.names();
    for (QString& name : names) {
        if (!is_overlaid() && is_metric_of_one_tool(name)) name = name.section('/', 0, 1);
    }
    names.removeDuplicates();
    return names;
}

std::vector<std::pair<QString, qsizetype>> CurveView::tool_metrics(const QString& metric) const {
    std::vector<std::pair<QString, qsizetype>> found;
    if (is_overlaid() || !metric.startsWith("tools/")) return found;
    QStringList tools;  // of all kinds, so that a tool has one style in every plot
    for (const QString& name : run_.history().names()) {
        if (!is_metric_of_one_tool(name) || run_.history().series(name).steps.isEmpty()) continue;
        const QString tool = name.section('/', 2);
        if (!tools.contains(tool)) tools << tool;
        // Every call to an unknown tool fails, and that line would only flatten the others.
        if (name.section('/', 0, 1) == metric && name != "tools/failures/unknown")
            found.emplace_back(name, tools.indexOf(tool));
    }
    return found;
}

std::vector<Line> CurveView::lines(const QString& metric) const {
    const XUnit x_unit = unit();
    const auto run_line = [&](Line::Kind kind, qsizetype style_index, const QString& name,
                              const MetricHistory& history) {
        return Line{kind,
                    style_index,
                    name,
                    null_if_empty(history.series(metric)),
                    null_if_empty(history.eval_series(metric)),
                    options_.show_std ? null_if_empty(history.series(std_metric_name(metric))) : nullptr,
                    XScale(history, x_unit),
                    options_.show_std && metric == "reward/mean"
                        ? null_if_empty(history.eval_series("reward/stderr"))
                        : nullptr};
    };
    std::vector<Line> lines;
    const SampleSplits& splits = run_.splits();
    if (is_split() && splits.splits(metric)) {
        for (const QString& value : splits.values()) {
            lines.push_back({Line::Kind::SplitValue, std::ssize(lines), value,
                             null_if_empty(splits.series(value, metric)),
                             null_if_empty(splits.series(value, eval_metric_name(metric))), nullptr,
                             x_scale()});
        }
    } else {
        lines.push_back(run_line(Line::Kind::ShownRun, 0, run_.name(), run_.history()));
    }
    for (const auto& [name, style_index] : tool_metrics(metric)) {
        lines.push_back({Line::Kind::Tool, style_index, name.section('/', 2), &run_.history().series(name),
                         nullptr, nullptr, x_scale()});
    }
    const QStringList& sets = run_.history().sets();
    for (qsizetype i = 0; i < sets.size(); ++i) {
        if (const Series* series = null_if_empty(run_.history().eval_series(metric, sets[i])))
            lines.push_back({Line::Kind::Set, i, sets[i], nullptr, series, nullptr, x_scale()});
    }
    for (const auto& other : options_.overlay.runs()) {
        Line line = run_line(Line::Kind::OtherRun, other->style_index, other->source.name, other->history);
        if (line.x_scale.is_known() && (line.training != nullptr || line.eval_series != nullptr))
            lines.push_back(std::move(line));
    }
    return lines;
}

void CurveView::set_unit(XUnit unit) {
    options_.unit = unit;
    refresh();
}

void CurveView::set_smoothing(int level) {
    options_.smoothing = smoothing_level_ = level;
    restart();
}

void CurveView::set_show_std(bool shown) {
    options_.show_std = shown;
    refresh();
}

void CurveView::set_log_scale(const QString& metric, bool on) {
    if (on) {
        options_.on_log_scale.insert(metric);
    } else {
        options_.on_log_scale.remove(metric);
    }
    emit restarted();
    refresh();
}

void CurveView::highlight(std::optional<int> style_index) {
    if (std::exchange(highlighted_, style_index) != style_index) schedule_refresh();
}

}  // namespace reins::app
