#include "ui/curves/metric_card.h"

#include "app/attached_run.h"
#include "app/step_axis.h"
#include "app/wording.h"
#include "contract/metrics.h"
#include "ui/curves/plot_canvas.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"
#include "ui/parts/text_line.h"

namespace reins::ui {

MetricCard::MetricCard(const QString& metric, Size size, app::AttachedRun& run, app::StepAxis& axis)
    : metric_(metric),
      held_out_prefix_(size == Size::Large ? "held out " : ""),
      run_(run),
      axis_(axis),
      value_(make_label({}, size == Size::Large ? "title" : "strong")),
      held_out_(new MarkLabel),
      canvas_(new PlotCanvas(metric, run, axis)) {
    const std::string name = metric.toStdString();
    const Metric about = describe_metric(name).value_or(Metric{.name = name, .label = name});
    setObjectName(metric);
    setAccessibleName(app::qt(about.label));
    setProperty("role", "card");
    setFocusPolicy(Qt::StrongFocus);
    setFixedHeight(size == Size::Large ? 300 : 184);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);

    QLabel* title = make_label(app::qt(about.label), "strong");
    title->setToolTip(plain_tip(metric + '\n' + app::qt(about.meaning) +
                                (about.healthy.empty() ? "" : "\nHealthy: " + app::qt(about.healthy) + '.')));
    auto* unit = new TextLine;
    unit->setFont(scaled_font(0.92));
    unit->set_text(app::qt(about.unit));
    held_out_->setFont(scaled_font(0.92));
    held_out_->setToolTip("The latest held-out value up to the cursor");

    QVBoxLayout* column = make_column(this, {10, 10, 8, 6}, 2);
    QHBoxLayout* heading = make_row(nullptr, {4, 0, 6, 0}, 6);
    column->addLayout(heading);
    heading->addWidget(title);
    heading->addWidget(unit, 1);
    QHBoxLayout* figures = heading;
    if (size == Size::Large) {
        figures = make_row(nullptr, {4, 0, 6, 0});
        column->addLayout(figures);
        figures->addWidget(value_, 1);
        figures->addWidget(held_out_);
    } else {
        figures->addWidget(held_out_);
        figures->addSpacing(6);
        figures->addWidget(value_);
    }
    column->addWidget(canvas_, 1);
    connect(&axis, &app::StepAxis::cursor_changed, this, &MetricCard::show_values);
    show_values();
}

void MetricCard::refresh() {
    canvas_->invalidate();
    show_values();
}

void MetricCard::set_smoothing(double keep) {
    canvas_->set_smoothing(keep);
}

QList<int> MetricCard::drawn_steps() const {
    QList<int> steps;
    for (const QCPGraphData& point : *canvas_->graph(0)->data()) steps << static_cast<int>(point.key);
    return steps;
}

void MetricCard::show_values() {
    const auto at_cursor = [this](const QString& name) -> std::optional<double> {
        const app::Series& series = run_.history().series(name);
        const std::optional<qsizetype> at = series.index_at(axis_.cursor());
        return at ? std::optional(series.values[*at]) : std::nullopt;
    };
    value_->setText(app::figure(at_cursor(metric_)));
    const std::optional<double> held_out = at_cursor("eval/" + metric_);
    held_out_->set_mark({Glyph::Diamond, Tone::HeldOut, held_out_prefix_ + app::figure(held_out)});
    held_out_->setVisible(held_out.has_value());
}

void MetricCard::keyPressEvent(QKeyEvent* event) {
    const int stride = event->modifiers().testFlag(Qt::ShiftModifier) ? 10 : 1;
    switch (event->key()) {
        case Qt::Key_Left:
            return axis_.pin(axis_.cursor() - stride);
        case Qt::Key_Right:
            return axis_.pin(axis_.cursor() + stride);
        case Qt::Key_Home:
            return axis_.pin(0);
        case Qt::Key_Plus:
        case Qt::Key_Equal:
            return axis_.zoom(0.5, axis_.cursor());
        case Qt::Key_Minus:
            return axis_.zoom(2, axis_.cursor());
        case Qt::Key_End:
        case Qt::Key_Escape:
            return axis_.follow_run();
        default:
            QFrame::keyPressEvent(event);
    }
}

}  // namespace reins::ui
