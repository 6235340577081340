#include "ui/widgets/banner.h"

#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {

Banner::Banner(const QString& action) : mark_(new MarkLabel), text_(make_paragraph({})) {
    QHBoxLayout* row = make_row(this, {12, 8, 8, 8}, 10);
    row->addWidget(mark_);
    row->addWidget(text_, 1);
    if (!action.isEmpty()) {
        QPushButton* button = make_button(action, "quiet");
        row->addWidget(button);
        connect(button, &QPushButton::clicked, this, &Banner::action_chosen);
    }
    hide();
}

Banner* Banner::dismissable() {
    auto* banner = new Banner("Dismiss");
    connect(banner, &Banner::action_chosen, banner, [banner] { banner->say({}); });
    return banner;
}

void Banner::say(const QString& text, Level level) {
    // It must leave room for the page under it.
    const QString shown = text.left(920).section('\n', 0, 5);
    const bool error = level == Level::Error;
    const bool done = level == Level::Done;
    restyle(this, "role", done ? "card" : error ? "error" : "warning");
    mark_->set_mark(done ? Mark{Glyph::Check, Tone::Good}
                         : Mark{Glyph::Alert, error ? Tone::Danger : Tone::Warning});
    text_->setText(shown == text ? text : shown + "…");
    setToolTip(shown == text ? QString() : plain_tip(text));
    setVisible(!text.isEmpty());
}

void Banner::offer_action(bool offered) {
    findChild<QPushButton*>()->setVisible(offered);
}

QString Banner::text() const {
    return text_->text();
}

}  // namespace reins::ui
