#include "ui/editor/field_caption.h"

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {

FieldCaption::FieldCaption(std::string key, const app::ConfigDraft& draft)
    : key_(std::move(key)),
      setting_(*find_setting(key_)),
      draft_(draft),
      changed_(new StateBadge({Icon::Dot, ColorRole::Accent})),
      reset_(make_button("Reset", "link")),
      sweep_(make_button("Sweep", "link")) {
    QLabel* label = make_label(app::qt(setting_.label));
    label->setToolTip(plain_tooltip(app::qt(key_ + "\n" + setting_.expectation())));
    changed_->setObjectName(app::qt(key_) + " changed");
    changed_->setAccessibleName("Differs from the default");
    changed_->setToolTip(changed_->accessibleName());
    reset_->setObjectName("reset " + app::qt(key_));
    sweep_->setObjectName("sweep " + app::qt(key_));
    QHBoxLayout* row = make_row(this, {}, 3);
    row->addWidget(label);
    row->addWidget(changed_);
    // Apart from the label, so that the two do not read as one name.
    row->addStretch();
    // The links have shortcuts, so they take no focus. That saves two tab stops per field.
    for (QPushButton* link : {reset_, sweep_}) {
        link->setFocusPolicy(Qt::NoFocus);
        link->setCursor(Qt::PointingHandCursor);
        link->setMinimumWidth(1);
        link->setFixedHeight(fontMetrics().height());
        row->addWidget(link);
    }
    connect(reset_, &QPushButton::clicked, this, &FieldCaption::reset_requested);
    connect(sweep_, &QPushButton::clicked, this, &FieldCaption::sweep_requested);
    connect(&draft, &app::ConfigDraft::changed, this, &FieldCaption::refresh);
    refresh();
}

void FieldCaption::set_active(bool active) {
    if (std::exchange(active_, active) != active) refresh();
}

void FieldCaption::refresh() {
    const bool changed = !setting_.is(kRequired) && draft_.differs_from_default(key_);
    const bool swept = draft_.sweep().contains(key_);
    changed_->setVisible(changed);
    reset_->setVisible(changed && active_ && !draft_.is_locked(key_));
    sweep_->setVisible(swept || (active_ && draft_.allows_sweeps() && can_be_swept(setting_)));
    if (!active_ && !swept) return;
    const QString default_text = app::field_text(setting_, setting_.default_for(draft_.algorithm()));
    const bool is_short =
        !default_text.isEmpty() && default_text.size() <= 10 && setting_.type != SettingType::Boolean;
    reset_->setText(is_short ? "Reset to " + default_text : "Reset");
    reset_->setToolTip("Go back to the default (Ctrl+R)");
    sweep_->setText(swept ? "End the sweep" : "+ Sweep");
    sweep_->setToolTip(swept ? "Keep only the first value (Ctrl+M)"
                             : "Queue a run for each of several values (Ctrl+M)");
}

}  // namespace reins::ui
