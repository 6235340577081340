#include "ui/widgets/confirmation.h"

#include "ui/widgets/basics.h"

namespace reins::ui {

Confirmation make_confirmation(QWidget* parent, const QString& title, const QString& confirmation) {
    Confirmation made{new QDialog(parent), make_column(nullptr, {}, 6), make_button("Cancel"),
                      make_button(confirmation, "primary")};
    made.dialog->setAttribute(Qt::WA_DeleteOnClose);
    made.dialog->setWindowTitle(title);
    made.dialog->setMinimumWidth(460);
    made.cancel->setObjectName("cancel");
    made.confirm->setObjectName("confirm");
    QHBoxLayout* buttons = make_row();
    buttons->addStretch();
    buttons->addWidget(made.cancel);
    buttons->addWidget(made.confirm);
    QVBoxLayout* column = make_column(made.dialog, {kPageMargin, 16, kPageMargin, 16}, 16);
    column->addLayout(made.body, 1);
    column->addLayout(buttons);
    QObject::connect(made.cancel, &QPushButton::clicked, made.dialog, &QDialog::reject);
    return made;
}

}  // namespace reins::ui
