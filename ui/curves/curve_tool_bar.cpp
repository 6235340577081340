#include "ui/curves/curve_tool_bar.h"

#include <QCheckBox>
#include <QSignalBlocker>
#include <QSlider>
#include <QStandardItemModel>
#include <algorithm>
#include <array>
#include <utility>

#include "app/curves/curve_view.h"
#include "app/run/attached_run.h"
#include "ui/curves/line_style.h"
#include "ui/curves/split_picker.h"
#include "ui/curves/step_canvas.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"

namespace reins::ui {
namespace {

// In the order of app::XUnit.
constexpr std::array kUnitTitles = {"By step", "By time", "By tokens"};

}  // namespace

CurveToolBar::CurveToolBar(app::CurveView& view)
    : view_(view),
      unit_(new ComboBox),
      split_(new SplitPicker(view.run().splits())),
      smoothing_(new QSlider(Qt::Horizontal)),
      show_std_(new QCheckBox("Std dev")) {
    unit_->setObjectName("x axis");
    unit_->setAccessibleName("X axis");
    unit_->setToolTip(plain_tooltip(
        "The x axis. Time is the sum of the step times, excluding pauses, evaluation and saving. Tokens "
        "counts response tokens. A run that records neither can only be plotted by step."));
    for (const char* title : kUnitTitles) unit_->addItem(title);
    connect(unit_, &QComboBox::activated, this,
            [this](int index) { view_.set_unit(static_cast<app::XUnit>(index)); });

    smoothing_->setObjectName("smoothing");
    smoothing_->setAccessibleName("Smoothing");
    smoothing_->setToolTip("From none to a moving average over about a thousand steps");
    smoothing_->setRange(0, 30);
    smoothing_->setFixedWidth(90);
    connect(smoothing_, &QSlider::valueChanged, &view, &app::CurveView::set_smoothing);

    show_std_->setObjectName("spread");
    show_std_->setToolTip(
        plain_tooltip("Show a band of ±1 standard deviation around each step's mean reward, and error bars "
                      "of ±1 standard error on the eval reward."));
    show_std_->setChecked(view.options().show_std);
    connect(show_std_, &QCheckBox::toggled, &view, &app::CurveView::set_show_std);

    QHBoxLayout* row = make_row(this, {}, 8);
    row->addWidget(unit_);
    row->addSpacing(6);
    row->addWidget(make_label("Split by", "note"));
    row->addWidget(split_);
    row->addSpacing(6);
    row->addWidget(make_label("Smoothing", "note"));
    row->addWidget(smoothing_);
    row->addSpacing(6);
    row->addWidget(show_std_);
    connect(&view, &app::CurveView::changed, this, &CurveToolBar::update_controls);
    update_controls();
}

void CurveToolBar::update_controls() {
    const app::MetricHistory& history = view_.run().history();
    for (int i = 0; i < unit_->count(); ++i) {
        qobject_cast<QStandardItemModel*>(unit_->model())
            ->item(i)
            ->setEnabled(app::XScale(history, static_cast<app::XUnit>(i)).is_known());
    }
    unit_->setCurrentIndex(static_cast<int>(view_.unit()));
    const QSignalBlocker not_the_users_choice(smoothing_);
    smoothing_->setValue(view_.smoothing_level());
    split_->setEnabled(!view_.is_overlaid());
    show_std_->setEnabled(!history.series("reward/std").steps.isEmpty());
}

MarkerLegend::MarkerLegend(const app::CurveView& view) : view_(view), row_(make_row(this, {2, 0, 0, 0}, 14)) {
    setObjectName("curve keys");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(&view, &app::CurveView::changed, this, &MarkerLegend::list_markers);
}

void MarkerLegend::list_markers() {
    const auto any_run = [this](bool (app::MetricHistory::*has)() const) {
        return (view_.run().history().*has)() ||
               std::ranges::any_of(view_.options().overlay.runs(),
                                   [&](const auto& other) { return (other->history.*has)(); });
    };
    QList<Badge> markers{
        {Icon::Curve, view_.has_coloured_lines() ? ColorRole::Muted : ColorRole::Accent, "training"}};
    if (any_run(&app::MetricHistory::has_eval)) markers << eval_badge(view_, "eval");
    for (const app::AxisMarks::Kind kind : app::AxisMarks::kKinds) {
        if (!view_.marks().of(kind).empty()) markers << event_badge(kind);
    }
    if (any_run(&app::MetricHistory::has_non_finite))
        markers << Badge{Icon::Cross, ColorRole::Danger, "not finite"};
    if (std::exchange(markers_, markers) == markers) return;
    clear_layout(row_);
    for (const Badge& marker : std::as_const(markers_)) {
        auto* label = new StateBadge(marker);
        label->setFont(scaled_font(0.92));
        row_->addWidget(label);
    }
    row_->addStretch();
}

}  // namespace reins::ui
