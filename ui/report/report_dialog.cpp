#include "ui/report/report_dialog.h"

#include <QDesktopServices>
#include <QDialog>
#include <QFileDialog>
#include <QUrl>

#include "app/report/report_writer.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/save_dialog.h"

namespace reins::ui {
namespace {

void show_report_progress(QWidget* parent, const std::vector<app::RunAddress>& runs, const QString& file) {
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("report dialog");
    dialog->setWindowTitle("Report – Reins");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QLabel* title =
        make_label("Writing the report on " + app::counted(std::ssize(runs), "run") + "…", "title");
    QLabel* text = make_paragraph(file);
    QPushButton* close = make_button("Cancel");
    QPushButton* open = make_button("Open in the browser", "primary");
    open->setObjectName("open report");
    open->setEnabled(false);
    QHBoxLayout* buttons = make_row();
    buttons->addStretch();
    buttons->addWidget(close);
    buttons->addWidget(open);
    QVBoxLayout* column = make_column(dialog, {kPageMargin, 16, kPageMargin, 16});
    column->setSizeConstraint(QLayout::SetMinimumSize);
    column->addWidget(title);
    column->addWidget(text, 1);
    column->addLayout(buttons);
    text->setMinimumWidth(420);
    QObject::connect(close, &QPushButton::clicked, dialog, &QDialog::reject);
    QObject::connect(open, &QPushButton::clicked, dialog, [=] {
        if (QDesktopServices::openUrl(QUrl::fromLocalFile(file))) return dialog->accept();
        text->setText("No browser could be started. Open this file in one:\n" + file);
    });
    app::write_report(dialog, runs, file, [=](const QString& error) {
        title->setText(error.isEmpty() ? "The report is ready" : "The report was not written");
        text->setText(error.isEmpty()
                          ? file + "\n\nIt quotes prompts and responses, so read it before sharing."
                          : error);
        close->setText("Close");
        open->setEnabled(error.isEmpty());
        open->setDefault(true);
        (error.isEmpty() ? open : close)->setFocus();
        dialog->adjustSize();
    });
    dialog->open();
}

}  // namespace

void ask_for_report(QWidget* parent, const std::vector<app::RunAddress>& runs) {
    QFileDialog* dialog =
        make_save_dialog(parent, "Save a report on " + app::counted(std::ssize(runs), "run"), "report.html",
                         "Web page (*.html)");
    // Queued, so that the file dialog has closed before the next dialog opens.
    QObject::connect(
        dialog, &QFileDialog::fileSelected, parent,
        [parent, runs](const QString& file) { show_report_progress(parent, runs, file); },
        Qt::QueuedConnection);
    dialog->open();
}

}  // namespace reins::ui
