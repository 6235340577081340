// Asks for a file to write, without blocking the window.
#pragma once

#include <QFileDialog>

namespace reins::ui {

// The caller connects to its fileSelected() and opens it. It deletes itself when closed. A name without a
// suffix gets that of the chosen filter, each of which is written as "CSV (*.csv)".
inline QFileDialog* make_save_dialog(QWidget* parent, const QString& title, const QString& file,
                                     const QString& filters) {
    auto* dialog = new QFileDialog(parent, title, file, filters);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    const auto use_suffix = [dialog](const QString& filter) {
        dialog->setDefaultSuffix(filter.section("(*.", 1).section(')', 0, 0));
    };
    use_suffix(filters);
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog, use_suffix);
    return dialog;
}

}  // namespace reins::ui
