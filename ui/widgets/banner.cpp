#include "ui/widgets/banner.h"

#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {

Banner::Banner(const QString& action) : badge_(new StateBadge), text_(make_paragraph({})) {
    QHBoxLayout* row = make_row(this, {12, 8, 8, 8}, 10);
    row->addWidget(badge_);
    row->addWidget(text_, 1);
    if (!action.isEmpty()) {
        QPushButton* button = make_button(action, "quiet");
        row->addWidget(button);
        connect(button, &QPushButton::clicked, this, &Banner::action_triggered);
    }
    hide();
}

Banner* Banner::dismissable() {
    auto* banner = new Banner("Dismiss");
    connect(banner, &Banner::action_triggered, banner, [banner] { banner->show_message({}); });
    return banner;
}

void Banner::show_message(const QString& text, Level level) {
    // Truncated, to leave space for the page below.
    const QString shown = text.left(920).section('\n', 0, 5);
    const bool error = level == Level::Error;
    const bool done = level == Level::Done;
    set_style_property(this, "role", done ? "card" : error ? "error" : "warning");
    badge_->set_badge(done ? Badge{Icon::Check, ColorRole::Good}
                           : Badge{Icon::Alert, error ? ColorRole::Danger : ColorRole::Warning});
    text_->setText(shown == text ? text : shown + "…");
    setToolTip(shown == text ? QString() : plain_tooltip(text));
    setVisible(!text.isEmpty());
}

void Banner::set_action_visible(bool visible) {
    findChild<QPushButton*>()->setVisible(visible);
}

QString Banner::text() const {
    return text_->text();
}

}  // namespace reins::ui
