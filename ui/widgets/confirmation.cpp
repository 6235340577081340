#include "ui/widgets/confirmation.h"

#include "ui/widgets/basics.h"

namespace reins::ui {

Confirmation make_confirmation(QWidget* parent, const QString& title, const QString& confirmation) {
    Confirmation parts{new QDialog(parent), make_column(nullptr, {}, 6), make_button("Cancel"),
                       make_button(confirmation, "primary")};
    parts.dialog->setAttribute(Qt::WA_DeleteOnClose);
    parts.dialog->setWindowTitle(title);
    parts.dialog->setMinimumWidth(460);
    parts.cancel->setObjectName("cancel");
    parts.confirm->setObjectName("confirm");
    QHBoxLayout* buttons = make_row();
    buttons->addStretch();
    buttons->addWidget(parts.cancel);
    buttons->addWidget(parts.confirm);
    QVBoxLayout* column = make_column(parts.dialog, {kPageMargin, 16, kPageMargin, 16}, 16);
    column->addLayout(parts.body, 1);
    column->addLayout(buttons);
    QObject::connect(parts.cancel, &QPushButton::clicked, parts.dialog, &QDialog::reject);
    return parts;
}

}  // namespace reins::ui
