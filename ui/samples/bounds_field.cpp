#include "ui/samples/bounds_field.h"

#include <QAction>

#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

BoundsField::BoundsField(const QString& noun, bool is_signed)
    : is_signed_(is_signed),
      warning_(addAction(make_icon(Icon::Alert, ColorRole::Danger), TrailingPosition)) {
    setObjectName(noun + " filter");
    setAccessibleName("Filter by " + noun);
    setPlaceholderText("Any " + noun);
    setToolTip(plain_tooltip(is_signed ? "A number, or an inclusive range: -1..2, >= 0.5 or <= 0"
                                       : "An integer, or an inclusive range: 10-20, >= 10 or <= 20"));
    warning_->setToolTip(toolTip());
    set_invalid(false);
    connect(this, &QLineEdit::textEdited, this, [this] {
        const std::optional<app::Bounds> typed = app::parse_bounds(text(), is_signed_);
        set_invalid(!typed);
        if (typed && std::exchange(bounds_, *typed) != *typed) emit bounds_edited();
    });
}

void BoundsField::set_bounds(const app::Bounds& bounds) {
    if (std::exchange(bounds_, bounds) == bounds) return;
    setText(app::bounds_text(bounds_, is_signed_));
    set_invalid(false);
}

// Reverts invalid text, so that the field shows the range in effect.
void BoundsField::focusOutEvent(QFocusEvent* event) {
    if (warning_->isVisible()) setText(app::bounds_text(bounds_, is_signed_));
    set_invalid(false);
    QLineEdit::focusOutEvent(event);
}

void BoundsField::set_invalid(bool invalid) {
    warning_->setVisible(invalid);
    set_style_property(this, "refused", invalid);
}

}  // namespace reins::ui
