#include "ui/curves/metric_canvas.h"

#include <algorithm>
#include <cmath>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"
#include "ui/curves/tickers.h"
#include "ui/theme/icon.h"

namespace reins::ui {
namespace {

// With more runs than this, overlaid runs get thin lines, and their raw values are merged into one band.
constexpr size_t kMaxDetailedRuns = 5;
// The thin lines of a plot share these, so that many runs neither clutter it nor slow it down.
constexpr size_t kSharedColumns = 2000;
constexpr size_t kSharedLineMarkers = 30;
constexpr size_t kSharedEvalMarkers = 100;

// Calls `visit` with each slice of the mean and the deviation at that slice.
template <typename Visit>
void for_each_deviation(const std::vector<app::Slice>& means, const std::vector<app::Slice>& deviations,
                        const Visit& visit) {
    if (deviations.empty()) return;
    auto deviation = deviations.begin();
    for (const app::Slice& mean : means) {
        while (deviation + 1 != deviations.end() && deviation->x < mean.x) ++deviation;
        visit(mean, deviation->smoothed());
    }
}

}  // namespace

MetricCanvas::MetricCanvas(QString metric, app::CurveView& view)
    : StepCanvas(view),
      metric_(std::move(metric)),
      is_count_(describe_metric(metric_.toStdString()).value_or(Metric{}).healthy == "0") {
    connect(&view, &app::CurveView::restarted, this, [this] {
        downsamplers_.clear();
        curves_.clear();
    });
}

std::vector<app::Line> MetricCanvas::lines() const {
    return view_.lines(metric_);
}

qsizetype MetricCanvas::drawn_points(const app::Series* series) const {
    return downsamplers_.contains(series) ? downsamplers_.at(series).size() : 0;
}

std::optional<double> MetricCanvas::target() const {
    return metric_ == "kl/sequence" ? view_.run().kl_target() : std::nullopt;
}

bool MetricCanvas::is_crowded() const {
    return view_.options().overlay.runs().size() >= kMaxDetailedRuns;
}

bool MetricCanvas::is_prominent(const Curve& curve) const {
    return curve.is_own() || view_.highlighted() == curve.line.style_index;
}

MetricCanvas::Slices MetricCanvas::slice(const app::Series* series, const app::XScale& x_scale,
                                         double smoothing, int columns) {
    if (series == nullptr) return {};
    app::Downsampler& downsampler = downsamplers_.try_emplace(series, smoothing, is_log()).first->second;
    downsampler.extend(*series);
    return downsampler.slices(*series, x_scale, xAxis->range().lower, xAxis->range().upper, columns);
}

void MetricCanvas::prepare(QSize size) {
    fit_x_range(size.width());
    curves_.clear();
    std::vector<app::Line> all = lines();
    const int thin_columns =
        std::clamp(static_cast<int>(kSharedColumns / (all.size() + 1)), 40, std::max(size.width(), 40));
    for (app::Line& line : all) {
        Curve& curve = curves_.emplace_back(Curve{.line = std::move(line)});
        const app::XScale& x_scale = curve.line.x_scale;
        const int columns = is_thin(curve) ? thin_columns : size.width();
        curve.training = slice(curve.line.training, x_scale, smoothing(), columns);
        curve.eval = slice(curve.line.eval_series, x_scale, 0, columns);
        if (is_thin(curve)) continue;
        curve.error = slice(curve.line.error, x_scale, 0, columns);
        curve.std_dev = slice(curve.line.std_dev, x_scale, smoothing(), columns);
    }
    fit_y_range(size.height());
}

void MetricCanvas::fit_y_range(int height) {
    const bool on_log = is_log();
    const QCPRange in_view = xAxis->range();
    app::Bucket all;
    const auto include = [&](double value) {
        if (std::isfinite(value) && (value > 0 || !on_log)) all.merge({.low = value, .high = value});
    };
    const auto include_deviation = [&](const app::Slice& mean, double deviation) {
        if (!in_view.contains(mean.x)) return;
        include(mean.smoothed() + deviation);
        if (!on_log) include(mean.smoothed() - deviation);
    };
    if (target()) include(*target());
    if (is_count_) all.merge({.low = on_log ? 1.0 : 0.0, .high = 1});
    for (const Curve& curve : curves_) {
        for (const Slices* slices : {&curve.training, &curve.eval}) {
            for (const app::Slice& slice : *slices) {
                if (!in_view.contains(slice.x)) continue;
                all.merge(slice);
                include(slice.smoothed());
            }
        }
        for_each_deviation(curve.training, curve.std_dev, include_deviation);
        for_each_deviation(curve.eval, curve.error, include_deviation);
    }
    yAxis->setScaleType(on_log ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    yAxis->setTicker(on_log ? log_ticker() : round_ticker(is_count_ ? 1 : 0));
    yAxis->ticker()->setTickCount(height > 160 ? 5 : 3);
    fit_range(*yAxis, all.low, all.high);
}

PixelSpans MetricCanvas::raw_spans(const Slices& slices) const {
    PixelSpans spans;
    spans.reserve(slices.size());
    for (const app::Slice& slice : slices)
        spans.push_back(
            {to_pixel(*xAxis, slice.x), to_pixel(*yAxis, slice.high), to_pixel(*yAxis, slice.low)});
    return spans;
}

PixelSpans MetricCanvas::smoothed_spans(const Slices& slices) const {
    PixelSpans spans;
    spans.reserve(slices.size());
    for (const app::Slice& slice : slices) {
        const double y = to_pixel(*yAxis, slice.smoothed());
        spans.push_back({to_pixel(*xAxis, slice.x), y, y});
    }
    return spans;
}

PixelSpans MetricCanvas::band_spans(const Slices& means, const Slices& deviations) const {
    PixelSpans band;
    for_each_deviation(means, deviations, [&](const app::Slice& mean, double deviation) {
        const double bottom = to_pixel(*yAxis, mean.smoothed() - deviation);
        band.push_back({to_pixel(*xAxis, mean.x), to_pixel(*yAxis, mean.smoothed() + deviation),
                        std::isnan(bottom) ? axisRect()->bottom() : bottom});
    });
    return band;
}

// While one overlaid run is highlighted, the others fade.
LineStyle MetricCanvas::style_of(const Curve& curve) const {
    LineStyle style = line_style(curve.line, view_);
    if (!view_.highlighted() || is_prominent(curve)) return style;
    style.color = style.eval.color = blend(style.color, colors().surface, 0.3);
    if (style.marker) style.marker->color = style.color;
    return style;
}

void MetricCanvas::draw_data(QPainter& painter) const {
    draw_backdrop(painter);
    for (const bool in_front : {false, true}) {
        for (const Curve& curve : curves_) {
            if (is_prominent(curve) == in_front) draw_training(painter, curve);
        }
        for (const Curve& curve : curves_) {
            if (is_prominent(curve) == in_front) draw_eval(painter, curve);
        }
    }
    draw_marks(painter);
    draw_notes(painter);
}

// The bands and the raw lines are drawn under all smoothed lines.
void MetricCanvas::draw_backdrop(QPainter& painter) const {
    std::vector<PixelSpans> merged;
    for (const Curve& curve : curves_) {
        // A line through every raw value needs no backdrop.
        const bool hides_values =
            smoothing() > 0 || std::ranges::any_of(curve.training, [](const app::Slice& slice) {
                return slice.finite_count > 1;
            });
        if (is_thin(curve) && hides_values) merged.push_back(raw_spans(curve.training));
    }
    draw_line(painter, envelope_of(merged, axisRect()->left(), axisRect()->right()),
              {blend(colors().muted, colors().surface, 0.16), 1});
    for (const Curve& curve : curves_) {
        if (curve.std_dev.empty()) continue;
        QColor color = style_of(curve).color;
        color.setAlphaF(view_.is_overlaid() ? 0.09F : 0.13F);
        draw_band(painter, band_spans(curve.training, curve.std_dev), color);
    }
    for (auto curve = curves_.rbegin(); curve != curves_.rend() && smoothing() > 0; ++curve) {
        if (is_thin(*curve)) continue;
        const double strength = curve->line.kind == app::Line::Kind::ShownRun ? 0.42 : 0.28;
        draw_line(painter, raw_spans(curve->training),
                  {blend(style_of(*curve).color, colors().surface, strength), 1.1});
    }
}

void MetricCanvas::draw_training(QPainter& painter, const Curve& curve) const {
    const LineStyle style = style_of(curve);
    const bool thin = is_thin(curve);
    const PixelSpans line =
        smoothing() > 0 || thin ? smoothed_spans(curve.training) : raw_spans(curve.training);
    if (is_crowded() && !thin) draw_line(painter, line, {colors().surface, 4});
    draw_line(painter, line, {style.color, thin ? 0 : is_prominent(curve) ? 2 : 1.5});
    if (!style.marker) return;
    draw_markers(painter, line, *style.marker,
                 thin ? std::max<size_t>(kSharedLineMarkers / curves_.size(), 1) : 6,
                 marker_shift(curve.line.style_index));
}

void MetricCanvas::draw_eval(QPainter& painter, const Curve& curve) const {
    if (curve.eval.empty()) return;
    const LineStyle style = style_of(curve);
    const PixelSpans points = raw_spans(curve.eval);
    const bool thin = is_thin(curve);
    const bool is_dense = static_cast<double>(points.size()) * 7 > axisRect()->width();
    // Join the points unless they are beside the only training line, with space for every marker.
    if (is_dense || curve.line.training == nullptr || view_.is_overlaid())
        draw_line(painter, points, {style.eval.color, thin ? 0 : 1.2, true});
    for (const PixelSpan& bar : is_dense ? PixelSpans() : band_spans(curve.eval, curve.error))
        draw_line(painter, {bar}, {style.eval.color, 1.2});
    const size_t markers = is_dense ? 8 : points.size();
    Marker marker = style.eval;
    if (thin) marker.scale = 1;
    draw_markers(painter, points, marker,
                 thin ? std::min(markers, 1 + kSharedEvalMarkers / curves_.size()) : markers,
                 marker_shift(curve.line.style_index));
}

void MetricCanvas::draw_notes(QPainter& painter) const {
    const QRectF area = axisRect()->rect();
    painter.setRenderHint(QPainter::Antialiasing, false);
    if (const double y = std::round(to_pixel(*yAxis, target().value_or(qQNaN()))); !std::isnan(y)) {
        painter.setPen(QPen(colors().muted, 1, Qt::DashLine));
        painter.drawLine(QLineF(area.left(), y, area.right(), y));
        painter.drawText(QPointF(area.left() + 4, y - 4), "target " + app::format_number(target()));
    }
    bool has_nonpositive = false;
    std::map<int, double> non_finite;  // the x of non-finite values, at most one per 8 pixels
    for (const Curve& curve : curves_) {
        for (const Slices* slices : {&curve.training, &curve.eval}) {
            for (const app::Slice& slice : *slices) {
                has_nonpositive = has_nonpositive || slice.has_nonpositive;
                if (slice.not_finite_step < 0 || !xAxis->range().contains(slice.x)) continue;
                const double x = to_pixel(*xAxis, slice.x);
                non_finite.emplace(static_cast<int>(x / 8), x);
            }
        }
    }
    for (const auto& [cell, x] : non_finite) {
        painter.setPen(QPen(colors().danger, 1, Qt::DotLine));
        painter.drawLine(QLineF(x, area.top() + 10, x, area.bottom()));
        paint_icon(painter, QRectF(x - 6, area.top() - 2, 12, 12), Icon::Cross, colors().danger);
    }
    if (!is_log()) return;
    painter.setPen(colors().muted);
    painter.drawText(area.adjusted(0, -4, 0, 0), Qt::AlignRight | Qt::AlignTop,
                     has_nonpositive ? "log scale, without values ≤ 0" : "log scale");
}

// The dot marks the raw value, which is the one shown above the plot.
void MetricCanvas::draw_cursor(QPainter& painter) const {
    StepCanvas::draw_cursor(painter);
    if (curves_.empty() || curves_.front().line.kind != app::Line::Kind::ShownRun) return;
    const app::Series& series = view_.run().history().series(metric_);
    const std::optional<qsizetype> at = series.index_at(view_.axis().cursor());
    const double y = at ? to_pixel(*yAxis, series.values[*at]) : qQNaN();
    if (std::isnan(y)) return;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colors().surface, 1.5));
    painter.setBrush(style_of(curves_.front()).color);
    painter.drawEllipse(QPointF(pixel_of(series.steps[*at]), y), 3.75, 3.75);
}

// Where steps are too close to aim at, pointing near a peak snaps to the peak's step.
double MetricCanvas::snapped_step(QPointF position) const {
    double step = step_at(position.x());
    if (step_at(position.x() + 7) - step < 1) return step;
    double nearest = 14;
    const auto consider = [&](double x, double y, int candidate_step) {
        const double distance = std::hypot(2 * (x - position.x()), y - position.y());
        if (distance < nearest) {
            nearest = distance;
            step = candidate_step;
        }
    };
    for (const Curve& curve : curves_) {
        if (!curve.is_own()) continue;
        for (const app::Slice& slice : curve.training) {
            const double x = to_pixel(*xAxis, slice.x);
            if (std::abs(x - position.x()) > 7) continue;
            if (slice.not_finite_step >= 0) consider(x, axisRect()->top() + 4, slice.not_finite_step);
            if (!slice.has_values()) continue;
            // Pointing anywhere along a spike counts as pointing at its tip.
            const double mean = std::min(to_pixel(*yAxis, slice.low), to_pixel(*yAxis, slice.smoothed()));
            const bool above = position.y() < mean;
            const double tip = to_pixel(*yAxis, above ? slice.high : slice.low);
            consider(x, above ? std::max(tip, position.y()) : std::min(tip, position.y()),
                     above ? slice.high_step : slice.low_step);
        }
    }
    return step;
}

std::optional<int> MetricCanvas::extreme_step(bool highest) {
    prepare(size());  // the plot may not have been painted since its data changed
    app::Bucket all;
    for (const Curve& curve : curves_) {
        for (const app::Slice& slice : curve.training.empty() ? curve.eval : curve.training) {
            if (curve.is_own() && xAxis->range().contains(slice.x)) all.merge(slice);
        }
        if (all.has_values() && curve.line.kind == app::Line::Kind::ShownRun) break;
    }
    return all.has_values() ? std::optional(highest ? all.high_step : all.low_step) : std::nullopt;
}

}  // namespace reins::ui
