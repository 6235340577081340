#include "ui/curves/metric_canvas.h"

#include <algorithm>
#include <cmath>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"
#include "ui/curves/tickers.h"
#include "ui/theme/glyph.h"

namespace reins::ui {
namespace {

// With more runs than this, the others get thin lines, and their raw values one band together.
constexpr size_t kMostRunsInFull = 5;

// Calls `visit` with each slice of the mean and the deviation there.
template <typename Visit>
void each_spread(const std::vector<app::Slice>& means, const std::vector<app::Slice>& deviations,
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
        outlines_.clear();
        curves_.clear();
    });
}

std::vector<app::Line> MetricCanvas::lines() const {
    return view_.lines(metric_);
}

qsizetype MetricCanvas::drawn_points(const app::Series* series) const {
    return outlines_.contains(series) ? outlines_.at(series).size() : 0;
}

std::optional<double> MetricCanvas::target() const {
    return metric_ == "kl/sequence" ? view_.run().kl_target() : std::nullopt;
}

bool MetricCanvas::is_crowded() const {
    return view_.choices().overlay.runs().size() >= kMostRunsInFull;
}

bool MetricCanvas::stands_out(const Curve& curve) const {
    return curve.is_own() || view_.highlighted() == curve.line.place;
}

MetricCanvas::Slices MetricCanvas::slice(const app::Series* series, const app::Ruler& ruler, double smoothing,
                                         int columns) {
    if (series == nullptr) return {};
    app::Outline& outline = outlines_.try_emplace(series, smoothing, is_log()).first->second;
    outline.extend(*series);
    return outline.slices(*series, ruler, xAxis->range().lower, xAxis->range().upper, columns);
}

void MetricCanvas::prepare(QSize size) {
    fit_x_range(size.width());
    curves_.clear();
    for (app::Line& line : view_.lines(metric_)) {
        Curve& curve = curves_.emplace_back(Curve{.line = std::move(line)});
        const app::Ruler& ruler = curve.line.ruler;
        const bool in_full = !is_crowded() || stands_out(curve);
        curve.training = slice(curve.line.training, ruler, smoothing(), size.width());
        if (in_full || curve.line.training == nullptr)
            curve.held_out = slice(curve.line.held_out, ruler, 0, size.width());
        if (in_full) curve.error = slice(curve.line.error, ruler, 0, size.width());
        if (in_full) curve.spread = slice(curve.line.spread, ruler, smoothing(), size.width());
    }
    fit_y_range(size.height());
}

void MetricCanvas::fit_y_range(int height) {
    const bool on_log = is_log();
    const QCPRange in_view = xAxis->range();
    app::Stretch all;
    const auto take = [&](double value) {
        if (std::isfinite(value) && (value > 0 || !on_log)) all.take({.low = value, .high = value});
    };
    const auto take_spread = [&](const app::Slice& mean, double deviation) {
        if (!in_view.contains(mean.x)) return;
        take(mean.smoothed() + deviation);
        if (!on_log) take(mean.smoothed() - deviation);
    };
    if (target()) take(*target());
    if (is_count_) all.take({.low = on_log ? 1.0 : 0.0, .high = 1});
    for (const Curve& curve : curves_) {
        for (const Slices* slices : {&curve.training, &curve.held_out}) {
            for (const app::Slice& slice : *slices) {
                if (!in_view.contains(slice.x)) continue;
                all.take(slice);
                take(slice.smoothed());
            }
        }
        each_spread(curve.training, curve.spread, take_spread);
        each_spread(curve.held_out, curve.error, take_spread);
    }
    yAxis->setScaleType(on_log ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    yAxis->setTicker(on_log ? log_ticker() : round_ticker(is_count_ ? 1 : 0));
    yAxis->ticker()->setTickCount(height > 160 ? 5 : 3);
    fit_range(*yAxis, all.low, all.high);
}

Passes MetricCanvas::raw_passes(const Slices& slices) const {
    Passes passes;
    passes.reserve(slices.size());
    for (const app::Slice& slice : slices)
        passes.push_back(
            {place_on(*xAxis, slice.x), place_on(*yAxis, slice.high), place_on(*yAxis, slice.low)});
    return passes;
}

Passes MetricCanvas::smoothed_passes(const Slices& slices) const {
    Passes passes;
    passes.reserve(slices.size());
    for (const app::Slice& slice : slices) {
        const double y = place_on(*yAxis, slice.smoothed());
        passes.push_back({place_on(*xAxis, slice.x), y, y});
    }
    return passes;
}

Passes MetricCanvas::band_passes(const Slices& means, const Slices& deviations) const {
    Passes band;
    each_spread(means, deviations, [&](const app::Slice& mean, double deviation) {
        const double bottom = place_on(*yAxis, mean.smoothed() - deviation);
        band.push_back({place_on(*xAxis, mean.x), place_on(*yAxis, mean.smoothed() + deviation),
                        std::isnan(bottom) ? axisRect()->bottom() : bottom});
    });
    return band;
}

// While one overlaid run is highlighted, the others fade.
LineStyle MetricCanvas::style_of(const Curve& curve) const {
    LineStyle style = line_style(curve.line, view_);
    if (view_.highlighted() && !stands_out(curve))
        style.ink = style.held_out_ink = blend(style.ink, colors().surface, 0.3);
    return style;
}

void MetricCanvas::draw_data(QPainter& painter) const {
    draw_backdrop(painter);
    for (const bool in_front : {false, true}) {
        for (const Curve& curve : curves_) {
            if (stands_out(curve) == in_front) draw_training(painter, curve);
        }
        for (const Curve& curve : curves_) {
            if (stands_out(curve) == in_front) draw_held_out(painter, curve);
        }
    }
    draw_marks(painter);
    draw_notes(painter);
}

// The bands and the raw lines lie under every strong line.
void MetricCanvas::draw_backdrop(QPainter& painter) const {
    const auto is_merged = [this](const Curve& curve) { return is_crowded() && !stands_out(curve); };
    std::vector<Passes> merged;
    for (const Curve& curve : curves_) {
        if (is_merged(curve)) merged.push_back(raw_passes(curve.training));
    }
    draw_line(painter, hull_of(merged, axisRect()->left(), axisRect()->right()),
              {blend(colors().muted, colors().surface, 0.22), 1});
    for (const Curve& curve : curves_) {
        if (curve.spread.empty()) continue;
        QColor ink = style_of(curve).ink;
        ink.setAlphaF(view_.is_overlaid() ? 0.09F : 0.13F);
        draw_band(painter, band_passes(curve.training, curve.spread), ink);
    }
    for (auto curve = curves_.rbegin(); curve != curves_.rend() && smoothing() > 0; ++curve) {
        if (is_merged(*curve)) continue;
        const double strength = curve->line.kind == app::Line::Kind::ShownRun ? 0.42 : 0.28;
        draw_line(painter, raw_passes(curve->training),
                  {blend(style_of(*curve).ink, colors().surface, strength), 1.1});
    }
}

void MetricCanvas::draw_training(QPainter& painter, const Curve& curve) const {
    const LineStyle style = style_of(curve);
    const bool thin = is_crowded() && !stands_out(curve);
    const Passes line =
        smoothing() > 0 || thin ? smoothed_passes(curve.training) : raw_passes(curve.training);
    if (is_crowded() && !thin) draw_line(painter, line, {colors().surface, 4});
    draw_line(painter, line, {style.ink, thin ? 0 : stands_out(curve) ? 2 : 1.5});
    if (style.shape.isEmpty()) return;
    painter.setPen(Qt::NoPen);
    painter.setBrush(style.ink);
    const double shift = std::fmod(0.5 + 0.618 * static_cast<double>(curve.line.place), 1);
    draw_shapes(painter, line, style.shape, thin ? 1 : 6, shift);
}

void MetricCanvas::draw_held_out(QPainter& painter, const Curve& curve) const {
    if (curve.held_out.empty()) return;
    const LineStyle style = style_of(curve);
    const Passes points = raw_passes(curve.held_out);
    const bool thin = is_crowded() && !stands_out(curve);
    const bool is_dense = static_cast<double>(points.size()) * 7 > axisRect()->width();
    // With no training line to follow, or no room for every shape, the eye needs the points joined.
    if (is_dense || curve.line.training == nullptr)
        draw_line(painter, points, {style.held_out_ink, thin ? 0 : 1.2, !thin});
    for (const Pass& bar : is_dense ? Passes() : band_passes(curve.held_out, curve.error))
        draw_line(painter, {bar}, {style.held_out_ink, 1.2});
    painter.setPen(style.held_out_hollow ? QPen(style.held_out_ink, 1.3) : QPen(Qt::NoPen));
    painter.setBrush(style.held_out_hollow ? colors().surface : style.held_out_ink);
    draw_shapes(painter, points, style.held_out_shape, thin ? 2 : is_dense ? 8 : points.size());
}

void MetricCanvas::draw_notes(QPainter& painter) const {
    const QRectF area = axisRect()->rect();
    painter.setRenderHint(QPainter::Antialiasing, false);
    if (const double y = std::round(place_on(*yAxis, target().value_or(qQNaN()))); !std::isnan(y)) {
        painter.setPen(QPen(colors().muted, 1, Qt::DashLine));
        painter.drawLine(QLineF(area.left(), y, area.right(), y));
        painter.drawText(QPointF(area.left() + 4, y - 4), "target " + app::figure(target()));
    }
    bool omits = false;
    std::map<int, double> broken;  // one in each few pixels
    for (const Curve& curve : curves_) {
        for (const Slices* slices : {&curve.training, &curve.held_out}) {
            for (const app::Slice& slice : *slices) {
                omits = omits || slice.omits;
                if (slice.not_finite_step < 0 || !xAxis->range().contains(slice.x)) continue;
                const double x = place_on(*xAxis, slice.x);
                broken.emplace(static_cast<int>(x / 8), x);
            }
        }
    }
    for (const auto& [place, x] : broken) {
        painter.setPen(QPen(colors().danger, 1, Qt::DotLine));
        painter.drawLine(QLineF(x, area.top() + 10, x, area.bottom()));
        paint_glyph(painter, QRectF(x - 6, area.top() - 2, 12, 12), Glyph::Cross, colors().danger);
    }
    if (!is_log()) return;
    painter.setPen(colors().muted);
    painter.drawText(area.adjusted(0, -4, 0, 0), Qt::AlignRight | Qt::AlignTop,
                     omits ? "log scale, without values ≤ 0" : "log scale");
}

// The dot is on the raw value, which is the figure over the plot.
void MetricCanvas::draw_cursor(QPainter& painter) const {
    StepCanvas::draw_cursor(painter);
    if (curves_.empty() || curves_.front().line.kind != app::Line::Kind::ShownRun) return;
    const app::Series& series = view_.run().history().series(metric_);
    const std::optional<qsizetype> at = series.index_at(view_.axis().cursor());
    const double y = at ? place_on(*yAxis, series.values[*at]) : qQNaN();
    if (std::isnan(y)) return;
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(colors().surface, 1.5));
    painter.setBrush(style_of(curves_.front()).ink);
    painter.drawEllipse(QPointF(pixel_of(series.steps[*at]), y), 3.75, 3.75);
}

// Where a pixel holds many steps, pointing near a peak means that very step.
double MetricCanvas::step_meant(QPointF place) const {
    double step = step_at(place.x());
    if (step_at(place.x() + 3) - step < 1) return step;
    double nearest = 14;
    const auto consider = [&](double x, double y, int its_step) {
        const double distance = std::hypot(2 * (x - place.x()), y - place.y());
        if (distance < nearest) {
            nearest = distance;
            step = its_step;
        }
    };
    for (const Curve& curve : curves_) {
        if (!curve.is_own()) continue;
        for (const app::Slice& slice : curve.training) {
            const double x = place_on(*xAxis, slice.x);
            if (std::abs(x - place.x()) > 7) continue;
            if (slice.not_finite_step >= 0) consider(x, axisRect()->top() + 4, slice.not_finite_step);
            if (!slice.has_values()) continue;
            // All of a spike's height counts as its tip.
            const double mean = std::min(place_on(*yAxis, slice.low), place_on(*yAxis, slice.smoothed()));
            const bool above = place.y() < mean;
            const double tip = place_on(*yAxis, above ? slice.high : slice.low);
            consider(x, above ? std::max(tip, place.y()) : std::min(tip, place.y()),
                     above ? slice.high_step : slice.low_step);
        }
    }
    return step;
}

std::optional<int> MetricCanvas::extreme_step(bool highest) const {
    app::Stretch all;
    for (const Curve& curve : curves_) {
        for (const app::Slice& slice : curve.training.empty() ? curve.held_out : curve.training) {
            if (curve.is_own() && xAxis->range().contains(slice.x)) all.take(slice);
        }
        if (all.has_values() && curve.line.kind == app::Line::Kind::ShownRun) break;
    }
    return all.has_values() ? std::optional(highest ? all.high_step : all.low_step) : std::nullopt;
}

}  // namespace reins::ui
