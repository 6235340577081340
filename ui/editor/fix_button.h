// Labels a problem's fix button with the settings that it will change.
#pragma once

#include "app/editor/field_text.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

inline void label_fix_button(QPushButton* button, const Json& changes, int max_width) {
    const QString description = app::describe_setting_changes(changes);
    button->setText(
        button->fontMetrics().elidedText(description, Qt::ElideMiddle, max_width).replace('&', "&&"));
    button->setToolTip(plain_tooltip(description));
    button->setAccessibleName(description);
}

}  // namespace reins::ui
