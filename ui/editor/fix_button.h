// The button that mends a problem says what it will set.
#pragma once

#include "app/editor/field_text.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

inline void name_fix_button(QPushButton* button, const Json& changes, int widest) {
    const QString words = app::changes_in_words(changes);
    button->setText(button->fontMetrics().elidedText(words, Qt::ElideMiddle, widest).replace('&', "&&"));
    button->setToolTip(plain_tip(words));
    button->setAccessibleName(words);
}

}  // namespace reins::ui
