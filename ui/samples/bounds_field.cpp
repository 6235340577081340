#include "ui/samples/bounds_field.h"

#include <QAction>

#include "ui/theme/glyph.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

BoundsField::BoundsField(const QString& noun, bool is_signed)
    : is_signed_(is_signed), warning_(addAction(glyph_icon(Glyph::Alert, Tone::Danger), TrailingPosition)) {
    setObjectName(noun + " filter");
    setAccessibleName("Filter by " + noun);
    setPlaceholderText("Any " + noun);
    setToolTip(plain_tip(is_signed ? "A number, or a range with its ends: -1..2, >= 0.5 or <= 0"
                                   : "A whole number, or a range with its ends: 10-20, >= 10 or <= 20"));
    warning_->setToolTip(toolTip());
    mark_refused(false);
    connect(this, &QLineEdit::textEdited, this, [this] {
        const std::optional<app::Bounds> typed = app::parse_bounds(text(), is_signed_);
        mark_refused(!typed);
        if (typed && std::exchange(bounds_, *typed) != *typed) emit bounds_edited();
    });
}

void BoundsField::set_bounds(const app::Bounds& bounds) {
    if (std::exchange(bounds_, bounds) == bounds) return;
    setText(app::bounds_text(bounds_, is_signed_));
    mark_refused(false);
}

// What it shows is then what holds.
void BoundsField::focusOutEvent(QFocusEvent* event) {
    if (warning_->isVisible()) setText(app::bounds_text(bounds_, is_signed_));
    mark_refused(false);
    QLineEdit::focusOutEvent(event);
}

void BoundsField::mark_refused(bool refused) {
    warning_->setVisible(refused);
    restyle(this, "refused", refused);
}

}  // namespace reins::ui
