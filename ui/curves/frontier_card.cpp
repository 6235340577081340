#include "ui/curves/frontier_card.h"

#include <algorithm>
#include <cmath>

#include "app/curves/downsampling.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/curves/line_style.h"
#include "ui/curves/plot_canvas.h"
#include "ui/curves/strokes.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

class FrontierCanvas : public PlotCanvas {
public:
    explicit FrontierCanvas(app::CurveView& view) : PlotCanvas(view) {
        xAxis->setLabel("KL, nats/sequence");
        connect(&view, &app::CurveView::restarted, this, [this] {
            paths_.clear();
            downsamplers_.clear();
        });
    }

    std::vector<app::Line> lines() const override {
        std::vector<app::Line> lines;
        lines.reserve(paths_.size());
        for (const Path& path : paths_) lines.push_back(path.line);
        return lines;
    }

protected:
    void prepare(QSize size) override {
        using Kind = app::Line::Kind;
        const app::MetricHistory& history = view_.run().history();
        paths_.clear();
        for (qsizetype i = 0; i < history.sets().size(); ++i)
            add_path({Kind::Set, i, history.sets()[i]}, history, history.sets()[i]);
        for (const auto& other : view_.options().overlay.runs())
            add_path({Kind::OtherRun, other->style_index, other->source.name}, other->history);
        add_path({Kind::ShownRun, 0, view_.run().name()}, history);
        app::Bucket kl;
        app::Bucket reward;
        for (const Path& path : paths_) {
            for (const Point& point : path.points) {
                kl.merge({.low = point.kl, .high = point.kl});
                reward.merge({.low = point.reward, .high = point.reward});
            }
        }
        fit_range(*xAxis, kl.low, kl.high);
        fit_range(*yAxis, reward.low, reward.high);
        yAxis->ticker()->setTickCount(size.height() > 220 ? 5 : 3);
    }

    void draw_data(QPainter& painter) const override {
        if (paths_.empty()) return draw_notice(painter, "No evaluations in the visible steps. Zoom out.");
        for (const Path& path : paths_) {
            const LineStyle style = line_style(path.line, view_);
            const bool is_other = path.line.kind == app::Line::Kind::OtherRun;
            const bool in_front = !is_other || view_.highlighted() == path.line.style_index;
            const bool thin = !in_front && paths_.size() > 5;
            const QColor color =
                blend(style.eval.color, colors().surface, in_front || !view_.highlighted() ? 1 : 0.3);
            PixelSpans spans;
            QPolygonF points;
            for (const Point& point : path.points) {
                points << position_of(point);
                spans.push_back({points.back().x(), points.back().y(), points.back().y()});
            }
            painter.setRenderHint(QPainter::Antialiasing);
            painter.setPen(QPen(blend(color, colors().surface, 0.6), thin ? 0 : 1.3));
            for (qsizetype i = 1; i < points.size(); ++i) painter.drawLine(points[i - 1], points[i]);
            draw_markers(painter, spans,
                         {style.eval.shape, thin ? 1 : style.eval.scale, color, style.eval.hollow},
                         thin ? 1 + 250 / paths_.size() : 40, 0.99);
        }
    }

    // Circles the shown run's latest evaluation at or before the cursor.
    void draw_cursor(QPainter& painter) const override {
        const app::MetricHistory& history = view_.run().history();
        const app::Series& rewards = history.eval_series("reward/mean");
        const std::optional<qsizetype> at = rewards.index_at(view_.axis().cursor());
        const std::optional<Point> point =
            at ? point_at(app::frontier_kl(history), static_cast<int>(rewards.steps[*at]),
                          rewards.values[*at])
               : std::nullopt;
        if (!point) return;
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(colors().text, 1.5));
        painter.drawEllipse(position_of(*point), 7.5, 7.5);
    }

    void mouseMoveEvent(QMouseEvent* event) override { view_.axis().hover(step_near(event->position())); }
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}
    void mousePressEvent(QMouseEvent* event) override {
        if (const std::optional<double> step = step_near(event->position())) view_.axis().pin(*step);
    }

private:
    struct Point {
        int step;
        double kl;
        double reward;
    };
    struct Path {
        app::Line line;
        std::vector<Point> points;
    };

    static std::optional<Point> point_at(const app::Series& kl, int step, double reward) {
        const double nats = app::kl_at(kl, step);
        return std::isfinite(nats) && std::isfinite(reward) ? std::optional(Point{step, nats, reward})
                                                            : std::nullopt;
    }

    // Where evaluations are close together, keeps only the best and the worst.
    void add_path(app::Line line, const app::MetricHistory& history, const QString& set = {}) {
        const app::Series& rewards = history.eval_series("reward/mean", set);
        const app::Series& kl = app::frontier_kl(history, set);
        const app::XScale x_scale(history, view_.unit());
        if (rewards.steps.isEmpty() || !x_scale.is_known()) return;
        app::Downsampler& downsampler = downsamplers_.try_emplace(&rewards, 0, false).first->second;
        downsampler.extend(rewards);
        const double from = view_.x_scale().x_at(view_.axis().lower() - 0.5);
        const double to = view_.x_scale().x_at(view_.axis().upper() + 0.5);
        Path path{.line = std::move(line)};
        const auto add = [&](int step, double reward) {
            const std::optional<Point> point = point_at(kl, step, reward);
            const double x = x_scale.x_at(step);
            if (point && x >= from && x <= to) path.points.push_back(*point);
        };
        for (const app::Slice& slice : downsampler.slices(rewards, x_scale, from, to, 100)) {
            const bool rises = slice.low_step < slice.high_step;
            add(rises ? slice.low_step : slice.high_step, rises ? slice.low : slice.high);
            if (slice.low_step != slice.high_step)
                add(rises ? slice.high_step : slice.low_step, rises ? slice.high : slice.low);
        }
        if (!path.points.empty()) paths_.push_back(std::move(path));
    }

    QPointF position_of(const Point& point) const {
        return {to_pixel(*xAxis, point.kl), to_pixel(*yAxis, point.reward)};
    }

    std::optional<double> step_near(QPointF position) const {
        std::optional<double> step;
        double nearest = 24;
        for (const Path& path : paths_) {
            if (path.line.kind == app::Line::Kind::OtherRun) continue;
            for (const Point& point : path.points) {
                const double distance = QLineF(position, position_of(point)).length();
                if (distance < nearest) step = point.step;
                nearest = std::min(nearest, distance);
            }
        }
        return step;
    }

    std::map<const app::Series*, app::Downsampler> downsamplers_;
    std::vector<Path> paths_;
};

}  // namespace

FrontierCard::FrontierCard(app::CurveView& view)
    : PlotCard(
          "reward against KL",
          {"Eval reward against KL", "",
           "Each evaluation's mean reward, against how far the policy has moved from the starting model, "
           "joined in step order.\nHealthy: rising. Where the curve flattens or falls, more KL gains "
           "nothing, and an earlier checkpoint is as good."},
          230, view, new FrontierCanvas(view)),
      values_(make_label({}, "note")) {
    values_->setObjectName("frontier figures");
    add_beside_title(values_);
    connect(&view.axis(), &app::StepAxis::cursor_changed, this, &FrontierCard::show_values);
    connect(&view, &app::CurveView::changed, this, &FrontierCard::show_values);
    show_values();
}

bool FrontierCard::applies_to(const app::CurveView& view) {
    const auto has_both = [](const app::MetricHistory& history, const QString& set = {}) {
        return !history.eval_series("reward/mean", set).steps.isEmpty() &&
               !app::frontier_kl(history, set).steps.isEmpty();
    };
    const app::MetricHistory& own = view.run().history();
    return has_both(own) ||
           std::ranges::any_of(own.sets(), [&](const QString& set) { return has_both(own, set); }) ||
           std::ranges::any_of(view.options().overlay.runs(),
                               [&](const auto& other) { return has_both(other->history); });
}

app::CsvWriter FrontierCard::csv() const {
    return app::metrics_as_csv(view_, {"kl/sequence", "reward/mean"});
}

void FrontierCard::show_values() {
    const app::MetricHistory& history = view_.run().history();
    const app::Series& rewards = history.eval_series("reward/mean");
    const std::optional<qsizetype> at = rewards.index_at(view_.axis().cursor());
    if (!at) return values_->clear();
    const auto step = static_cast<int>(rewards.steps[*at]);
    values_->setText(QString("step %1: %2 at KL %3")
                         .arg(QString::number(step), app::format_number(rewards.values[*at]),
                              app::format_number(app::frontier_kl(history).value_at(step))));
}

}  // namespace reins::ui
