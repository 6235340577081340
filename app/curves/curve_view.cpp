#include "app/curves/curve_view.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "app/run/attached_run.h"

namespace reins::app {
namespace {

const Series* unless_empty(const Series& series) {
    return series.steps.isEmpty() ? nullptr : &series;
}

int whole_step(double step) {
    return static_cast<int>(std::clamp<double>(std::round(step), 0, std::numeric_limits<int>::max() - 100));
}

}  // namespace

QString spread_metric(const QString& metric) {
    if (metric == "reward/mean") return "reward/std";
    return metric.startsWith("reward/") ? "spread/" + metric.section('/', 1) : QString();
}

CurveView::CurveView(AttachedRun& run, CurveChoices& choices, QObject* parent)
    : QObject(parent), run_(run), choices_(choices) {
    pending_.setSingleShot(true);
    pending_.setInterval(30);
    connect(&pending_, &QTimer::timeout, this, &CurveView::catch_up);
    connect(&run, &AttachedRun::records_added, this, &CurveView::catch_up_soon);
    // A watched job's alerts come apart from its records.
    connect(&run.events(), &EventTable::rowsInserted, this, &CurveView::catch_up_soon);
    connect(&run, &AttachedRun::rewound, this, [this] {
        marks_ = {};
        events_taken_ = 0;
        restart();
        catch_up();
    });
    connect(&run.splits(), &SampleSplits::changed, this, &CurveView::restart);
    connect(&run.splits(), &SampleSplits::extended, this, [this] {
        if (is_split()) restart();  // its series move
    });
    connect(&choices.overlay, &OverlaidRuns::extended, this, &CurveView::catch_up_soon);
    connect(&choices.overlay, &OverlaidRuns::restarted, this, &CurveView::restart);
}

void CurveView::restart() {
    emit restarted();
    catch_up_soon();
}

void CurveView::catch_up_soon() {
    if (!pending_.isActive()) pending_.start();
}

void CurveView::catch_up() {
    pending_.stop();
    for (; events_taken_ < run_.events().rowCount(); ++events_taken_)
        marks_.add(run_.events().at(events_taken_));
    double farthest = 0;
    for (const auto& other : choices_.overlay.runs())
        farthest =
            std::max(farthest, Ruler(other->history, unit()).x_at(other->history.last_step().value_or(0)));
    axis_.set_reach(whole_step(std::ceil(ruler().step_at(farthest))));
    axis_.set_last_step(run_.history().last_step().value_or(0));
    emit changed();
}

XUnit CurveView::unit() const {
    return Ruler(run_.history(), choices_.unit).is_known() ? choices_.unit : XUnit::Steps;
}

Ruler CurveView::ruler() const {
    return {run_.history(), unit()};
}

double CurveView::smoothing() const {
    return 1 - std::pow(10, -choices_.smoothing / 10.0);
}

bool CurveView::is_split() const {
    return !is_overlaid() && !run_.splits().column().isEmpty();
}

int CurveView::own_step() const {
    return std::min(axis_.cursor(), run_.history().last_step().value_or(0));
}

std::optional<int> CurveView::step_in(const MetricHistory& other) const {
    if (!axis_.has_cursor()) return other.last_step();
    const Ruler its(other, unit());
    const int step = whole_step(its.step_at(ruler().x_at(axis_.cursor())));
    return its.is_known() && step <= other.last_step().value_or(-1) ? std::optional(step) : std::nullopt;
}

QStringList CurveView::metrics() const {
    QStringList names = run_.history().names();
    for (const auto& other : choices_.overlay.runs()) names += other->history.names();
    names.removeDuplicates();
    return names;
}

std::vector<Line> CurveView::lines(const QString& metric) const {
    const XUnit x_unit = unit();
    const auto of_run = [&](Line::Kind kind, qsizetype place, const QString& name,
                            const MetricHistory& history) {
        return Line{kind,
                    place,
                    name,
                    unless_empty(history.series(metric)),
                    unless_empty(history.held_out(metric)),
                    choices_.spread ? unless_empty(history.series(spread_metric(metric))) : nullptr,
                    Ruler(history, x_unit),
                    choices_.spread && metric == "reward/mean"
                        ? unless_empty(history.held_out("reward/stderr"))
                        : nullptr};
    };
    std::vector<Line> lines;
    const SampleSplits& splits = run_.splits();
    if (is_split() && splits.splits(metric)) {
        for (const QString& value : splits.values()) {
            lines.push_back({Line::Kind::SplitValue, std::ssize(lines), value,
                             unless_empty(splits.series(value, metric)),
                             unless_empty(splits.series(value, held_out_name(metric))), nullptr, ruler()});
        }
    } else {
        lines.push_back(of_run(Line::Kind::ShownRun, 0, run_.name(), run_.history()));
    }
    const QStringList& sets = run_.history().sets();
    for (qsizetype i = 0; i < sets.size(); ++i) {
        if (const Series* series = unless_empty(run_.history().held_out(metric, sets[i])))
            lines.push_back({Line::Kind::Set, i, sets[i], nullptr, series, nullptr, ruler()});
    }
    for (const auto& other : choices_.overlay.runs()) {
        Line line = of_run(Line::Kind::OtherRun, other->place, other->source.name, other->history);
        if (line.ruler.is_known() && (line.training != nullptr || line.held_out != nullptr))
            lines.push_back(std::move(line));
    }
    return lines;
}

void CurveView::set_unit(XUnit unit) {
    choices_.unit = unit;
    catch_up();
}

void CurveView::set_smoothing(int level) {
    choices_.smoothing = level;
    restart();
}

void CurveView::set_spread(bool shown) {
    choices_.spread = shown;
    catch_up();
}

void CurveView::set_log_scale(const QString& metric, bool on) {
    if (on) {
        choices_.on_log_scale.insert(metric);
    } else {
        choices_.on_log_scale.remove(metric);
    }
    emit restarted();
    catch_up();
}

void CurveView::highlight(std::optional<int> place) {
    if (std::exchange(highlighted_, place) != place) catch_up_soon();
}

}  // namespace reins::app
