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
    const AlgorithmSpec& spec = algorithm_spec(algorithm);
    const QString quantity = spec.is_online() ? "Reward" : spec.reads_pairs() ? "Margin" : "Loss";
    return {
        quantity + " distribution", "",
        QString(
            "The %1 of the shown run's training samples at each step. The stronger the colour, the more of "
            "that step's samples have that value. The line is their median.")
            .arg(quantity.toLower())};
}

class DistributionCanvas : public StepCanvas {
public:
    // The sample service shares a machine with training, so it is polled rarely.
    explicit DistributionCanvas(app::CurveView& view)
        : StepCanvas(view), query_(view.run().sample_service(), {.min_interval_ms = 1000, .factor = 20}) {
        yAxis->grid()->setVisible(false);
        query_.set_paused(true);
        query_.set_query([this] { return app::distribution_request(steps_); }, app::parse_distribution,
                         [this](app::Distribution reply) { set_distribution(std::move(reply)); });
        connect(&view.run().sample_service(), &app::SampleService::samples_added, this,
                [this] { is_current_ = is_current_ && distribution.bins.empty(); });
        debounce_timer_.setSingleShot(true);
        debounce_timer_.setInterval(150);
        connect(&debounce_timer_, &QTimer::timeout, &query_, &app::LiveQuery::restart);
        connect(&query_, &app::LiveQuery::failed, this, [this] { set_distribution({}); });
    }

    bool fetch() override {
        const app::StepAxis& axis = view_.axis();
        const std::pair in_view(static_cast<int>(axis.lower()), static_cast<int>(std::ceil(axis.upper())));
        const auto steps = axis.is_zoomed() ? std::optional(in_view) : std::nullopt;
        if (std::exchange(steps_, steps) != steps) {
            is_current_ = false;
            debounce_timer_.start();
        }
        query_.set_paused(false);
        return is_current_;
    }

    app::Distribution distribution;
    std::function<void()> on_reply;

protected:
    // Polling resumes only once a reply has been drawn, so it stops while the plot is out of view.
    void prepare(QSize size) override {
        fetch();
        fit_x_range(size.width());
        fit_range(*yAxis, distribution.low, distribution.high);
        yAxis->setTickLabels(!distribution.bins.empty());
        yAxis->ticker()->setTickCount(4);
    }

    void draw_data(QPainter& painter) const override {
        const std::vector<app::Distribution::Bin>& bins = distribution.bins;
        if (bins.empty()) return draw_notice(painter, empty_text());
        painter.setRenderHint(QPainter::Antialiasing, false);
        PixelSpans median;
        for (size_t i = 0; i < bins.size(); ++i) {
            // If only some steps have samples, each bin extends to the next bin.
            const int end = i + 1 < bins.size() ? bins[i + 1].step : bins[i].step + distribution.bin_width;
            const double left = pixel_of(bins[i].step - 0.5);
            const double right = pixel_of(end - 0.5);
            draw_bin(painter, bins[i].counts, left, right);
            const double y = to_pixel(*yAxis, bins[i].median);
            median.push_back({(left + right) / 2, y, y});
        }
        draw_line(painter, median, {colors().text, 1.2});
        draw_marks(painter);
        if (!distribution.indexing) return;
        painter.setPen(colors().muted);
        painter.drawText(axisRect()->rect(), Qt::AlignRight | Qt::AlignTop, "still indexing…");
    }

private:
    void set_distribution(app::Distribution reply) {
        distribution = std::move(reply);
        is_current_ = !debounce_timer_.isActive();
        query_.set_paused(true);
        invalidate();
        on_reply();
    }

    QString empty_text() const {
        if (!query_.failure().isEmpty())
            return "The samples cannot be read. " + app::abbreviated(query_.failure());
        if (!is_current_ || distribution.indexing) return "Reading the samples…";
        return steps_ ? "No scored samples in these steps. Zoom out."
                      : "The plot appears once the run has scored samples.";
    }

    void draw_bin(QPainter& painter, const std::vector<int64_t>& counts, double left, double right) const {
        const auto max_count = static_cast<double>(counts.empty() ? 0 : std::ranges::max(counts));
        for (size_t level = 0; level < counts.size(); ++level) {
            if (counts[level] == 0) continue;
            const double bottom = to_pixel(*yAxis, distribution.edge(level));
            const double top = std::min(to_pixel(*yAxis, distribution.edge(level + 1)), bottom - 2);
            // The minimum keeps a single sample among thousands visible.
            const double strength = 0.14 + 0.86 * static_cast<double>(counts[level]) / max_count;
            painter.fillRect(QRectF(QPointF(left, top), QPointF(std::max(right, left + 1), bottom)),
                             blend(colors().accent, colors().surface, strength));
        }
    }

    app::LiveQuery query_;
    QTimer debounce_timer_;
    std::optional<std::pair<int, int>> steps_;
    bool is_current_ = false;
};

}  // namespace

DistributionCard::DistributionCard(app::CurveView& view)
    : PlotCard("distribution", distribution_caption(view.run().algorithm()), 230, view,
               new DistributionCanvas(view)),
      values_(make_label({}, "note")) {
    values_->setObjectName("distribution figures");
    add_beside_title(values_);
    static_cast<DistributionCanvas&>(canvas()).on_reply = [this] { show_values(); };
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
    if (bin == nullptr) return values_->setText({});
    const QString low = app::format_number(bin->p10);
    const QString high = app::format_number(bin->p90);
    // The samples are counted less often than the metrics arrive, so this may be an earlier step.
    const int last =
        std::min(bin->step + distribution().bin_width - 1, view_.run().history().last_step().value_or(0));
    const QString steps = last > bin->step ? QString("steps %1–%2").arg(bin->step).arg(last)
                                           : QString("step %1").arg(bin->step);
    values_->setText(steps + ": median " + app::format_number(bin->median) + " · 80% " +
                     (low == high ? "at " + low : "within " + low + " to " + high));
}

}  // namespace reins::ui
