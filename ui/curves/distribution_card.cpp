#include "ui/curves/distribution_card.h"

#include <algorithm>
#include <cmath>

#include "app/run/attached_run.h"
#include "app/samples/live_query.h"
#include "app/widgets/formatting.h"
#include "schema/config/config.h"
#include "ui/curves/step_canvas.h"
#include "ui/curves/strokes.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

Caption distribution_caption(const std::string& algorithm) {
    const QString measure = !is_offline(algorithm) ? "Reward" : algorithm == "sft" ? "Loss" : "Margin";
    return {
        measure + " distribution", "",
        QString(
            "The %1 of the shown run's training samples at each step. The stronger the colour, the more of "
            "that step's samples lie there. The line is their median.")
            .arg(measure.toLower())};
}

class DistributionCanvas : public StepCanvas {
public:
    // The service shares a machine with training, so it gets long rests.
    explicit DistributionCanvas(app::CurveView& view)
        : StepCanvas(view), question_(view.run().sample_service(), {.least_ms = 1000, .factor = 20}) {
        yAxis->grid()->setVisible(false);
        question_.set_paused(true);
        question_.pose([this] { return app::distribution_request(steps_); }, app::parse_distribution,
                       [this](app::Distribution answer) { take(std::move(answer)); });
        connect(&view.run().sample_service(), &app::SampleService::grew, this,
                [this] { is_current_ = is_current_ && distribution.bins.empty(); });
        settling_.setSingleShot(true);
        settling_.setInterval(150);
        connect(&settling_, &QTimer::timeout, &question_, &app::StandingQuestion::ask_afresh);
        connect(&question_, &app::StandingQuestion::failed, this, [this] { take({}); });
    }

    bool fetch() override {
        const app::StepAxis& axis = view_.axis();
        const std::pair in_view(static_cast<int>(axis.lower()), static_cast<int>(std::ceil(axis.upper())));
        const auto steps = axis.is_zoomed() ? std::optional(in_view) : std::nullopt;
        if (std::exchange(steps_, steps) != steps) {
            is_current_ = false;
            settling_.start();
        }
        question_.set_paused(false);
        return is_current_;
    }

    app::Distribution distribution;
    std::function<void()> on_answer;

protected:
    // Nothing more is asked until an answer has been drawn, and so nothing while the plot is out of view.
    void prepare(QSize size) override {
        fetch();
        fit_x_range(size.width());
        fit_range(*yAxis, distribution.low, distribution.high);
        yAxis->setTickLabels(!distribution.bins.empty());
        yAxis->ticker()->setTickCount(4);
    }

    void draw_data(QPainter& painter) const override {
        const std::vector<app::Distribution::Bin>& bins = distribution.bins;
        if (bins.empty()) return draw_notice(painter, why_empty());
        painter.setRenderHint(QPainter::Antialiasing, false);
        Passes median;
        for (size_t i = 0; i < bins.size(); ++i) {
            // Where only some steps have samples, a bin reaches to the next.
            const int end = i + 1 < bins.size() ? bins[i + 1].step : bins[i].step + distribution.width;
            const double left = pixel_of(bins[i].step - 0.5);
            const double right = pixel_of(end - 0.5);
            draw_bin(painter, bins[i].counts, left, right);
            const double y = place_on(*yAxis, bins[i].median);
            median.push_back({(left + right) / 2, y, y});
        }
        draw_line(painter, median, {colors().text, 1.2});
        draw_marks(painter);
        if (!distribution.indexing) return;
        painter.setPen(colors().muted);
        painter.drawText(axisRect()->rect(), Qt::AlignRight | Qt::AlignTop, "still indexing…");
    }

private:
    void take(app::Distribution answer) {
        distribution = std::move(answer);
        is_current_ = !settling_.isActive();
        question_.set_paused(true);
        invalidate();
        on_answer();
    }

    QString why_empty() const {
        if (!question_.failure().isEmpty())
            return "The samples cannot be read. " + app::in_brief(question_.failure());
        if (!is_current_ || distribution.indexing) return "Reading the samples…";
        return steps_ ? "No scored sample lies in these steps. Zoom out."
                      : "It appears once the run has scored samples.";
    }

    void draw_bin(QPainter& painter, const std::vector<int64_t>& counts, double left, double right) const {
        const auto most = static_cast<double>(counts.empty() ? 0 : std::ranges::max(counts));
        for (size_t level = 0; level < counts.size(); ++level) {
            if (counts[level] == 0) continue;
            const double bottom = place_on(*yAxis, distribution.edge(level));
            const double top = std::min(place_on(*yAxis, distribution.edge(level + 1)), bottom - 2);
            // A single sample among thousands still shows.
            const double strength = 0.14 + 0.86 * static_cast<double>(counts[level]) / most;
            painter.fillRect(QRectF(QPointF(left, top), QPointF(std::max(right, left + 1), bottom)),
                             blend(colors().accent, colors().surface, strength));
        }
    }

    app::StandingQuestion question_;
    QTimer settling_;
    std::optional<std::pair<int, int>> steps_;
    bool is_current_ = false;
};

}  // namespace

DistributionCard::DistributionCard(app::CurveView& view)
    : PlotCard("distribution", distribution_caption(view.run().algorithm()), 230, view,
               new DistributionCanvas(view)),
      figures_(make_label({}, "note")) {
    figures_->setObjectName("distribution figures");
    add_beside_title(figures_);
    static_cast<DistributionCanvas&>(canvas()).on_answer = [this] { show_values(); };
    connect(&view.axis(), &app::StepAxis::cursor_changed, this, &DistributionCard::show_values);
}

const app::Distribution& DistributionCard::distribution() const {
    return static_cast<DistributionCanvas&>(canvas()).distribution;
}

app::CsvWriter DistributionCard::csv() const {
    return app::distribution_as_csv(distribution());
}

void DistributionCard::show_values() {
    const app::Distribution::Bin* bin = distribution().bin_at(view_.axis().cursor());
    if (bin == nullptr) return figures_->setText({});
    const QString low = app::figure(bin->p10);
    const QString high = app::figure(bin->p90);
    figures_->setText("median " + app::figure(bin->median) + " · 80% " +
                      (low == high ? "at " + low : "within " + low + " to " + high));
}

}  // namespace reins::ui
