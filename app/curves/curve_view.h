// What all of a run's plots share: the user's choices, the x axis and its marks, and the lines of a metric.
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

// They stay when another run is shown.
struct CurveChoices {
    XUnit unit = XUnit::Steps;
    int smoothing = 4;  // from 0, for none, to 30, for an average over about a thousand steps
    bool spread = true;
    QSet<QString> on_log_scale;
    OverlaidRuns overlay;
};

// It points into the histories, and holds until the next CurveView::restarted().
struct Line {
    enum class Kind { ShownRun, SplitValue, Set, OtherRun };

    Kind kind = Kind::ShownRun;
    qsizetype place = 0;  // among those of its kind
    QString name;
    const Series* training = nullptr;
    const Series* held_out = nullptr;
    const Series* spread = nullptr;  // the standard deviation around the training values
    Ruler ruler;
    const Series* error = nullptr;  // the standard error of the held-out values
};

// The metric that would hold this one's standard deviation. Empty if there can be none.
QString spread_metric(const QString& metric);

class CurveView : public QObject {
    Q_OBJECT

public:
    CurveView(AttachedRun& run, CurveChoices& choices, QObject* parent = nullptr);

    AttachedRun& run() const { return run_; }
    const CurveChoices& choices() const { return choices_; }
    StepAxis& axis() { return axis_; }
    const StepAxis& axis() const { return axis_; }
    const AxisMarks& marks() const { return marks_; }

    // The chosen one, unless the shown run has no record of it.
    XUnit unit() const;
    Ruler ruler() const;
    // The share of the average that each step keeps.
    double smoothing() const;
    bool is_overlaid() const { return !choices_.overlay.runs().empty(); }
    // Overlaid runs take the place of a split, as both tell lines apart by colour.
    bool is_split() const;
    // The cursor, held to the steps that the shown run has.
    int own_step() const;
    // The step of an overlaid run at the cursor's x, or while there is no cursor its last. Empty past its
    // end.
    std::optional<int> step_in(const MetricHistory& other) const;
    // The place of the overlaid run that stands out.
    std::optional<int> highlighted() const { return highlighted_; }

    // Of the shown run and of the overlaid ones.
    QStringList metrics() const;
    // The shown run's first. A series that would be empty is null.
    std::vector<Line> lines(const QString& metric) const;

    void set_unit(XUnit unit);
    void set_smoothing(int level);
    void set_spread(bool shown);
    void set_log_scale(const QString& metric, bool on);
    void highlight(std::optional<int> place);
    // Takes in what has arrived, and emits `changed`.
    void catch_up();
    // The same within a few hundredths of a second, once for many calls.
    void catch_up_soon();

signals:
    // What was derived from the lines is void. `changed` follows.
    void restarted();
    // New points, marks or choices.
    void changed();

private:
    void restart();

    AttachedRun& run_;
    CurveChoices& choices_;
    StepAxis axis_;
    AxisMarks marks_;
    int events_taken_ = 0;
    std::optional<int> highlighted_;
    QTimer pending_;
};

}  // namespace reins::app
