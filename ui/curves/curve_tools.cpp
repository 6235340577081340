#include "ui/curves/curve_tools.h"

#include <QCheckBox>
#include <QSlider>
#include <QStandardItemModel>
#include <array>
#include <utility>

#include "app/curves/curve_view.h"
#include "app/run/attached_run.h"
#include "ui/curves/split_choice.h"
#include "ui/curves/step_canvas.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/choice.h"

namespace reins::ui {
namespace {

// In the order of app::XUnit.
constexpr std::array kUnitTitles = {"By step", "By time", "By tokens"};

}  // namespace

CurveTools::CurveTools(app::CurveView& view)
    : view_(view),
      unit_(new Choice),
      split_(new SplitChoice(view.run().splits())),
      spread_(new QCheckBox("Spread")) {
    unit_->setObjectName("x axis");
    unit_->setAccessibleName("X axis");
    unit_->setToolTip(
        plain_tip("The x axis. Time is the sum of the steps' times, without pauses, evaluation and saving. "
                  "Tokens are those of the responses. A run that records neither has only steps."));
    for (const char* title : kUnitTitles) unit_->addItem(title);
    connect(unit_, &QComboBox::activated, this,
            [this](int index) { view_.set_unit(static_cast<app::XUnit>(index)); });

    auto* smoothing = new QSlider(Qt::Horizontal);
    smoothing->setObjectName("smoothing");
    smoothing->setAccessibleName("Smoothing");
    smoothing->setToolTip("From none to a moving average over about a thousand steps");
    smoothing->setRange(0, 30);
    smoothing->setValue(view.choices().smoothing);
    smoothing->setFixedWidth(90);
    connect(smoothing, &QSlider::valueChanged, &view, &app::CurveView::set_smoothing);

    spread_->setObjectName("spread");
    spread_->setToolTip(
        plain_tip("A band of one standard deviation of a step's rewards on each side of their mean, and a "
                  "bar of one standard error at the held-out reward."));
    spread_->setChecked(view.choices().spread);
    connect(spread_, &QCheckBox::toggled, &view, &app::CurveView::set_spread);

    QHBoxLayout* row = make_row(this, {}, 8);
    row->addWidget(unit_);
    row->addSpacing(6);
    row->addWidget(make_label("Split by", "note"));
    row->addWidget(split_);
    row->addSpacing(6);
    row->addWidget(make_label("Smoothing", "note"));
    row->addWidget(smoothing);
    row->addSpacing(6);
    row->addWidget(spread_);
    connect(&view, &app::CurveView::changed, this, &CurveTools::show_what_applies);
    show_what_applies();
}

void CurveTools::show_what_applies() {
    const app::MetricHistory& history = view_.run().history();
    for (int i = 0; i < unit_->count(); ++i) {
        qobject_cast<QStandardItemModel*>(unit_->model())
            ->item(i)
            ->setEnabled(app::Ruler(history, static_cast<app::XUnit>(i)).is_known());
    }
    unit_->setCurrentIndex(static_cast<int>(view_.unit()));
    split_->setEnabled(!view_.is_overlaid());
    spread_->setEnabled(!history.series("reward/std").steps.isEmpty());
}

CurveKeys::CurveKeys(const app::CurveView& view) : view_(view), row_(make_row(this, {2, 0, 0, 0}, 14)) {
    setObjectName("curve keys");
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(&view, &app::CurveView::changed, this, &CurveKeys::list_keys);
}

void CurveKeys::list_keys() {
    const bool split = view_.is_split();
    QList<Mark> keys{
        {Glyph::Curve, split ? Tone::Muted : Tone::Accent, "training"},
        split ? Mark{Glyph::Hollow, Tone::Muted, "held out"}
              : Mark{Glyph::Diamond, view_.is_overlaid() ? Tone::Accent : Tone::HeldOut, "held out"}};
    for (const app::AxisMarks::Kind kind : app::AxisMarks::kKinds) {
        if (!view_.marks().of(kind).empty()) keys << event_mark(kind);
    }
    keys << Mark{Glyph::Cross, Tone::Danger, "not finite"};
    if (std::exchange(keys_, keys) == keys) return;
    clear_layout(row_);
    for (const Mark& key : std::as_const(keys_)) {
        auto* label = new MarkLabel(key);
        label->setFont(scaled_font(0.92));
        row_->addWidget(label);
    }
    row_->addStretch();
}

}  // namespace reins::ui
