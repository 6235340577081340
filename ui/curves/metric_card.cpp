#include "ui/curves/metric_card.h"

#include <QToolTip>

#include "app/attached_run.h"
#include "app/step_axis.h"
#include "app/wording.h"
#include "contract/metrics.h"
#include "ui/curves/plot_canvas.h"
#include "ui/curves/set_figures.h"
#include "ui/curves/split_legend.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"
#include "ui/parts/text_line.h"

namespace reins::ui {

bool is_reward_field(const QString& metric) {
    return metric.startsWith("reward/") && metric.count('/') > 1;
}

MetricCard::MetricCard(const QString& metric, Size size, app::AttachedRun& run, app::StepAxis& axis)
    : metric_(metric),
      held_out_prefix_(size == Size::Large ? "held out " : ""),
      run_(run),
      axis_(axis),
      value_(make_label({}, size == Size::Large ? "title" : "strong")),
      held_out_(new MarkLabel),
      sets_(new SetFigures),
      canvas_(new PlotCanvas(metric, run, axis)) {
    const std::string name = metric.toStdString();
    const Metric about = describe_metric(name).value_or(Metric{.name = name, .label = name});
    setObjectName(metric);
    setAccessibleName(app::qt(about.label));
    setProperty("role", "card");
    setFocusPolicy(Qt::StrongFocus);
    setFixedHeight(size == Size::Large ? 300 : 184);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);

    // A reward's field stands under a heading that says so, and needs the room for its own name.
    const QString label = is_reward_field(metric) ? metric.section('/', 1, 1) + ": " + metric.section('/', 2)
                                                  : app::qt(about.label);
    QLabel* title = make_label(
        QFontMetrics(scaled_font(1, QFont::DemiBold)).elidedText(label, Qt::ElideMiddle, 175), "strong");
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
    sets_->setObjectName("sets of " + metric);
    column->addWidget(sets_);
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
    if (canvas_->curves().empty()) return steps;
    for (const QCPGraphData& point : *canvas_->curves().front().raw().data())
        steps << static_cast<int>(point.key);
    return steps;
}

QList<QList<double>> MetricCard::drawn_values() const {
    QList<QList<double>> curves;
    for (const Curve& curve : canvas_->curves()) {
        curves.emplace_back();
        for (const QCPGraphData& point : *curve.raw().data()) curves.back() << point.value;
    }
    return curves;
}

QList<QList<double>> MetricCard::drawn_sets() const {
    QList<QList<double>> sets;
    for (const Curve& curve : canvas_->set_curves()) {
        sets.emplace_back();
        for (const QCPGraphData& point : *curve.graphs().back()->data()) sets.back() << point.value;
    }
    return sets;
}

// The figures over a split plot are of all samples. Those of each value are in its tool tip.
bool MetricCard::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip || !run_.splits().splits(metric_)) return QFrame::event(event);
    QStringList lines{QString("Step %1").arg(axis_.cursor())};
    for (const QString& value : run_.splits().values()) {
        lines << app::one_line(value.left(60)) + ": " +
                     value_figures(run_.splits(), value, metric_, axis_.cursor());
    }
    QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plain_tip(lines.join('\n')), this);
    return true;
}

void MetricCard::show_values() {
    const app::MetricHistory& history = run_.history();
    const app::Series& training = history.series(metric_);
    value_->setText(app::figure(training.value_at(axis_.cursor())));
    value_->setHidden(training.steps.isEmpty());
    const std::optional<double> held_out = history.held_out(metric_).value_at(axis_.cursor());
    // In a split, the orange diamond would be taken for one of the values.
    const bool split = !run_.splits().column().isEmpty();
    held_out_->set_mark({split ? Glyph::Hollow : Glyph::Diamond, split ? Tone::Muted : Tone::HeldOut,
                         held_out_prefix_ + app::figure(held_out)});
    held_out_->setVisible(held_out.has_value());
    sets_->show_step(history, metric_, axis_.cursor(), split);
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
