// State shared by all of a run's plots: the user's options, the x axis and its marks, and each metric's
// lines.
#pragma once

#include <QObject>
#include <QSet>
#include <QTimer>
#include <vector>

#include "app/curves/axis_marks.h"
#include "app/curves/overlaid_runs.h"
#include "app/curves/step_axis.h"
#include "app/curves/x_scale.h"

namespace reins::app {

class AttachedRun;

// These persist when the user switches to another run.
struct CurveOptions {
    XUnit unit = XUnit::Steps;
    // 0 is none; 30 averages over about a thousand steps. Until the user chooses, the run's length decides.
    std::optional<int> smoothing;
    bool show_std = true;
    QSet<QString> on_log_scale;
    OverlaidRuns overlay;
};

// Points into the metric histories. Valid until the next CurveView::restarted().
struct Line {
    enum class Kind { ShownRun, SplitValue, Set, OtherRun, Tool };

    Kind kind = Kind::ShownRun;
    qsizetype style_index = 0;  // among the lines of its kind
    QString name;
    const Series* training = nullptr;
    const Series* eval_series = nullptr;
    const Series* std_dev = nullptr;  // standard deviation of the training values
    XScale x_scale;
    const Series* error = nullptr;  // standard error of the eval values
};

// The name of the metric that holds this metric's standard deviation. Empty if there is no such name.
QString std_metric_name(const QString& metric);

class CurveView : public QObject {
    Q_OBJECT

public:
    CurveView(AttachedRun& run, CurveOptions& options, QObject* parent = nullptr);

    AttachedRun& run() const { return run_; }
    const CurveOptions& options() const { return options_; }
    StepAxis& axis() { return axis_; }
    const StepAxis& axis() const { return axis_; }
    const AxisMarks& marks() const;

    // The chosen unit, or steps if the shown run does not record that unit.
    XUnit unit() const;
    XScale x_scale() const;
    int smoothing_level() const { return smoothing_level_; }
    // The decay per step of the exponential moving average.
    double smoothing() const;
    bool is_overlaid() const { return !options_.overlay.runs().empty(); }
    // Overlaid runs disable a split, because both distinguish lines by colour.
    bool is_split() const;
    // Whether colour tells lines apart, so that it cannot also mark eval values.
    bool has_coloured_lines() const { return is_overlaid() || is_split(); }
    // The cursor's step, clamped to the shown run's last step.
    int clamped_cursor() const;
    // An overlaid run's step at the cursor's x, or its last step if there is no cursor. Empty past the end of
    // that run.
    std::optional<int> step_in(const MetricHistory& other) const;
    // The style index of the highlighted overlaid run.
    std::optional<int> highlighted() const { return highlighted_; }

    // The metrics to plot, of the shown run and of the overlaid runs. The tools' metrics of one kind count as
    // one, such as "tools/calls", unless runs are overlaid, since colour then tells those apart.
    QStringList metrics() const;
    // The metrics that the plot of `metric` shows as a line for each tool, each with its tool's style index.
    std::vector<std::pair<QString, qsizetype>> tool_metrics(const QString& metric) const;
    // The shown run's lines come first. An empty series is a null pointer.
    std::vector<Line> lines(const QString& metric) const;

    void set_unit(XUnit unit);
    void set_smoothing(int level);
    void set_show_std(bool shown);
    void set_log_scale(const QString& metric, bool on);
    void highlight(std::optional<int> style_index);
    // Processes newly arrived records and emits `changed`.
    void refresh();
    // Calls refresh() within about 30 ms. Repeated calls are coalesced.
    void schedule_refresh();

signals:
    // Anything cached from the lines is invalid. `changed` follows.
    void restarted();
    // There are new points, marks or options.
    void changed();

private:
    void restart();

    AttachedRun& run_;
    CurveOptions& options_;
    StepAxis axis_;
    int smoothing_level_ = 0;
    std::optional<int> highlighted_;
    QTimer refresh_timer_;
};

}  // namespace reins::app
