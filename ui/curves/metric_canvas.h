// The drawing of one metric: a curve for the shown run or for each value of a split, and those of other runs.
#pragma once

#include <map>

#include "app/curves/downsampling.h"
#include "ui/curves/line_style.h"
#include "ui/curves/step_canvas.h"
#include "ui/curves/strokes.h"

namespace reins::ui {

class MetricCanvas : public StepCanvas {
public:
    MetricCanvas(QString metric, app::CurveView& view);

    std::vector<app::Line> lines() const override;
    // How much of a line's series the latest drawing had.
    qsizetype drawn_points(const app::Series* series) const;
    // Of the shown run's highest or lowest value in view.
    std::optional<int> extreme_step(bool highest) const;
    bool is_log() const { return view_.choices().on_log_scale.contains(metric_); }

protected:
    void prepare(QSize size) override;
    void draw_data(QPainter& painter) const override;
    void draw_cursor(QPainter& painter) const override;
    double step_meant(QPointF place) const override;

private:
    using Slices = std::vector<app::Slice>;
    struct Curve {
        app::Line line;
        Slices training;
        Slices held_out;
        Slices spread;
        Slices error;

        bool is_own() const { return line.kind != app::Line::Kind::OtherRun; }
    };

    double smoothing() const { return is_count_ ? 0 : view_.smoothing(); }
    std::optional<double> target() const;
    Slices slice(const app::Series* series, const app::Ruler& ruler, double smoothing, int columns);
    void fit_y_range(int height);
    bool is_crowded() const;
    bool stands_out(const Curve& curve) const;
    LineStyle style_of(const Curve& curve) const;
    Passes raw_passes(const Slices& slices) const;
    Passes smoothed_passes(const Slices& slices) const;
    Passes band_passes(const Slices& means, const Slices& deviations) const;
    void draw_backdrop(QPainter& painter) const;
    void draw_training(QPainter& painter, const Curve& curve) const;
    void draw_held_out(QPainter& painter, const Curve& curve) const;
    void draw_notes(QPainter& painter) const;

    QString metric_;
    bool is_count_;  // of mishaps, which smoothing would turn into fractions
    std::map<const app::Series*, app::Outline> outlines_;
    std::vector<Curve> curves_;
};

}  // namespace reins::ui
