#include "ui/curves/metric_card.h"

#include <QToolTip>

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"
#include "ui/curves/line_legend.h"
#include "ui/curves/metric_canvas.h"
#include "ui/curves/split_legend.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

constexpr int kSmallCardHeight = 200;

Caption metric_caption(const QString& metric) {
    const std::string name = metric.toStdString();
    const Metric info = describe_metric(name).value_or(
        Metric{.name = name, .label = name, .meaning = "Not a built-in metric. It is shown as recorded."});
    // A reward field is already under the "Reward fields" heading, so its title uses the space for its own
    // name.
    return {is_reward_field(metric) ? metric.section('/', 1, 1) + ": " + metric.section('/', 2)
                                    : app::qt(info.label),
            app::qt(info.unit),
            metric + (info.unit.empty() ? "" : " (" + app::qt(info.unit) + ')') + '\n' +
                app::qt(info.meaning) +
                (info.healthy.empty() ? "" : "\nHealthy: " + app::qt(info.healthy) + '.')};
}

}  // namespace

bool is_reward_field(const QString& metric) {
    return metric.startsWith("reward/") && metric.count('/') > 1;
}

MetricCard::MetricCard(const QString& metric, Size size, app::CurveView& view)
    : PlotCard(metric, metric_caption(metric), size == Size::Large ? 280 : kSmallCardHeight, view,
               new MetricCanvas(metric, view)),
      metric_(metric),
      value_(make_label({}, size == Size::Large ? "title" : "strong")),
      step_(make_label({}, "note")),
      eval_(new StateBadge),
      sets_(new LineLegend) {
    eval_->setFont(scaled_font(0.92));
    eval_->setToolTip("The latest eval value up to the cursor");
    eval_->setObjectName("eval of " + metric);
    step_->setObjectName("step of " + metric);
    step_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    QHBoxLayout* values = make_row(nullptr, {4, 0, 6, 0}, 6);
    add_over_plot(values);
    values->addWidget(value_);
    values->addWidget(step_, 1);
    values->addWidget(eval_);
    if (metric == "grad/norm") {
        QPushButton* peak = make_button("Go to the peak", "small");
        peak->setObjectName("pin peak");
        peak->setToolTip("Pin the step with the highest gradient norm in view (Shift+Up)");
        peak->setFocusPolicy(Qt::NoFocus);  // the card handles the key
        connect(peak, &QPushButton::clicked, this, [this] { pin_extreme(true); });
        values->addWidget(peak);
    }
    QHBoxLayout* sets = make_row();
    add_over_plot(sets);
    sets->addWidget(sets_);
    sets_->setObjectName("sets of " + metric);
    if (metric.startsWith("tools/")) {
        QHBoxLayout* tools = make_row();
        add_over_plot(tools);
        tools->addWidget(tools_ = new LineLegend);
        tools_->setObjectName("tools of " + metric);
    }
    add_actions();
    connect(&view.axis(), &app::StepAxis::cursor_changed, this, &MetricCard::show_values);
    connect(&view, &app::CurveView::changed, this, &MetricCard::show_values);
    show_values();
}

MetricCanvas& MetricCard::plot() const {
    return static_cast<MetricCanvas&>(canvas());
}

void MetricCard::add_actions() {
    QAction* log = add_action("Log scale", "L", [this] { view_.set_log_scale(metric_, !plot().is_log()); });
    log->setCheckable(true);
    log->setChecked(plot().is_log());
    for (const bool highest : {true, false}) {
        add_action(highest ? "Go to the highest in view" : "Go to the lowest in view",
                   highest ? "Shift+Up" : "Shift+Down", [this, highest] { pin_extreme(highest); });
    }
}

void MetricCard::pin_extreme(bool highest) {
    if (const std::optional<int> step = plot().extreme_step(highest)) view_.axis().pin(*step);
}

app::CsvWriter MetricCard::csv() const {
    return app::metrics_as_csv(view_, {metric_, app::std_metric_name(metric_)});
}

QList<int> MetricCard::drawn_steps() const {
    const app::Series* series = plot().lines().front().training;
    return series != nullptr
               ? QList<int>(series->steps.begin(), series->steps.begin() + plot().drawn_points(series))
               : QList<int>();
}

int MetricCard::last_drawn_step() const {
    const app::Series* series = plot().lines().front().training;
    const qsizetype points = plot().drawn_points(series);
    return points > 0 ? static_cast<int>(series->steps[points - 1]) : 0;
}

QList<double> MetricCard::drawn_part(const app::Series* series) const {
    return series != nullptr ? series->values.first(plot().drawn_points(series)) : QList<double>();
}

QList<QList<double>> MetricCard::drawn_values() const {
    QList<QList<double>> curves;
    for (const app::Line& line : plot().lines()) {
        if (line.kind != app::Line::Kind::Set) curves << drawn_part(line.training);
    }
    return curves;
}

QList<QList<double>> MetricCard::drawn_sets() const {
    QList<QList<double>> sets;
    for (const app::Line& line : plot().lines()) {
        if (line.kind == app::Line::Kind::Set) sets << drawn_part(line.eval_series);
    }
    return sets;
}

// The values above a plot cover all of the shown run's samples. The tool tip lists the other lines' values.
bool MetricCard::event(QEvent* event) {
    constexpr int max_lines = 12;
    if (event->type() != QEvent::ToolTip) return QFrame::event(event);
    const int step = view_.axis().cursor();
    const app::SampleSplits& splits = view_.run().splits();
    QStringList lines;
    for (const QString& value : view_.is_split() && splits.splits(metric_) ? splits.values() : QStringList())
        lines << app::one_line(value.left(60)) + ": " + format_split_metric(splits, value, metric_, step);
    for (const auto& other : view_.options().overlay.runs()) {
        const std::optional<int> other_step = view_.step_in(other->history);
        const app::Series& evals = other->history.eval_series(metric_);
        QString line = app::one_line(other->source.name) + ": " +
                       app::format_number(other_step ? other->history.series(metric_).value_at(*other_step)
                                                     : std::nullopt);
        if (other_step && evals.index_at(*other_step))
            line += " · eval " + app::format_value_at(evals, *other_step);
        lines.insert(view_.highlighted() == other->style_index ? 0 : lines.size(), line);
    }
    if (lines.isEmpty()) return QFrame::event(event);
    if (lines.size() > max_lines)
        lines = lines.mid(0, max_lines) << QString("and %1 more").arg(lines.size() - max_lines);
    QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(),
                       plain_tooltip(QString("Step %1\n").arg(step) + lines.join('\n')), this);
    return true;
}

void MetricCard::show_values() {
    const app::MetricHistory& history = view_.run().history();
    const int step = view_.axis().cursor();
    const bool has_step = step == view_.clamped_cursor();
    const app::Series& training = history.series(metric_);
    const std::optional<qsizetype> at = has_step ? training.index_at(step) : std::nullopt;
    value_->setText(app::format_number(at ? std::optional(training.values[*at]) : std::nullopt));
    value_->setHidden(training.steps.isEmpty());
    step_->setText(at ? QString("at step %1").arg(static_cast<int>(training.steps[*at])) : QString());
    const app::Series& evals = history.eval_series(metric_);
    eval_->set_badge(eval_badge(view_, "eval " + app::format_value_at(evals, step)));
    eval_->setVisible(evals.index_at(step).has_value());
    sets_->show_sets(view_, metric_);
    if (tools_ == nullptr) return;
    tools_->show_tools(view_, metric_);
    setFixedHeight(kSmallCardHeight + tools_->height());
}

}  // namespace reins::ui
