// A dialog with a body, a Cancel button and a confirm button. It deletes itself when it closes.
#pragma once

#include <QDialog>
#include <QPushButton>
#include <QVBoxLayout>

namespace reins::ui {

struct Confirmation {
    QDialog* dialog;
    QVBoxLayout* body;
    QPushButton* cancel;
    QPushButton* confirm;
};

Confirmation make_confirmation(QWidget* parent, const QString& title, const QString& confirmation);

}  // namespace reins::ui
