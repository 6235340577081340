// Draws one metric: a curve for the shown run or for each value of a split, plus the curves of overlaid runs.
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
    // How many points of `series` the latest paint covered.
    qsizetype drawn_points(const app::Series* series) const;
    // The step of the shown run's highest or lowest visible value.
    std::optional<int> extreme_step(bool highest);
    bool is_log() const { return view_.options().on_log_scale.contains(metric_); }

protected:
    void prepare(QSize size) override;
    void draw_data(QPainter& painter) const override;
    void draw_cursor(QPainter& painter) const override;
    double snapped_step(QPointF position) const override;

private:
    using Slices = std::vector<app::Slice>;
    struct Curve {
        app::Line line;
        Slices training;
        Slices eval;
        Slices std_dev;
        Slices error;

        bool is_own() const { return line.kind != app::Line::Kind::OtherRun; }
    };

    double smoothing() const { return is_count_ ? 0 : view_.smoothing(); }
    std::optional<double> target() const;
    Slices slice(const app::Series* series, const app::XScale& x_scale, double smoothing, int columns);
    void fit_y_range(int height);
    bool is_crowded() const;
    bool is_thin(const Curve& curve) const { return is_crowded() && !is_prominent(curve); }
    bool is_prominent(const Curve& curve) const;
    LineStyle style_of(const Curve& curve) const;
    PixelSpans raw_spans(const Slices& slices) const;
    PixelSpans smoothed_spans(const Slices& slices) const;
    PixelSpans band_spans(const Slices& means, const Slices& deviations) const;
    void draw_backdrop(QPainter& painter) const;
    void draw_training(QPainter& painter, const Curve& curve) const;
    void draw_eval(QPainter& painter, const Curve& curve) const;
    void draw_notes(QPainter& painter) const;

    QString metric_;
    bool is_count_;  // a count of failures, which smoothing would turn into fractions
    std::map<const app::Series*, app::Downsampler> downsamplers_;
    std::vector<Curve> curves_;
};

}  // namespace reins::ui
