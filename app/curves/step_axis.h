// The range of steps and the cursor that all of a run's plots share.
#pragma once

#include <QObject>
#include <optional>

namespace reins::app {

class StepAxis : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;

    double lower() const { return zoom_ ? zoom_->first : 0; }
    double upper() const { return zoom_ ? zoom_->second : extent(); }
    // The step under the mouse, else the pinned one, else the latest.
    int cursor() const { return hovered_.value_or(pinned_.value_or(last_step_)); }
    std::optional<int> pinned() const { return pinned_; }
    bool has_cursor() const { return hovered_ || pinned_; }
    bool is_zoomed() const { return zoom_.has_value(); }
    bool follows_run() const { return !zoom_ && !pinned_; }

    void set_last_step(int step);
    // Extends the axis to this step, for an overlaid run that is longer than the shown run.
    void set_overlay_end(int step);
    void hover(std::optional<double> step);
    // Also brings the step into view.
    void pin(double step);
    // A factor below 1 zooms in. The step `around` stays at the same screen position.
    void zoom(double factor, double around);
    void pan(double steps);
    // Resets the zoom and the cursor, to show the whole run and its latest step.
    void follow_run();

signals:
    void range_changed();
    void cursor_changed();

private:
    double extent() const;
    int nearest_step(double step) const;
    void show_range(double from, double width);

    int last_step_ = 0;
    int overlay_end_ = 0;
    std::optional<std::pair<double, double>> zoom_;
    std::optional<int> hovered_;
    std::optional<int> pinned_;
};

}  // namespace reins::app
