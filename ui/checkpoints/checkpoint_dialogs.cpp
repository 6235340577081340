#include "ui/checkpoints/checkpoint_dialogs.h"

#include <QDir>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QPointer>
#include <QToolButton>
#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/backend/document_fields.h"
#include "app/checkpoints/checkpoint_list.h"
#include "app/checkpoints/longer_training.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "schema/settings/settings.h"
#include "ui/hosts/download_dialog.h"
#include "ui/theme/icon.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/confirmation.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {
namespace {

void add_captioned(QVBoxLayout* body, const char* name, const QString& caption, QWidget* field) {
    field->setObjectName(name);
    field->setAccessibleName(caption);
    if (!body->isEmpty()) body->addSpacing(6);
    body->addWidget(make_label(caption, "strong"));
    body->addWidget(field);
}

// The dialog grows and shrinks with its messages.
void open_fitted(const Confirmation& parts, QPushButton* default_button, QWidget* focus) {
    parts.body->addStrut(480);
    parts.dialog->layout()->setSizeConstraint(QLayout::SetFixedSize);
    default_button->setDefault(true);
    parts.dialog->open();
    focus->setFocus();
}

QLineEdit* add_export_folder(const Confirmation& parts) {
    auto* folder = new QLineEdit;
    folder->setObjectName("export folder");
    folder->setAccessibleName("A new or empty folder");
    QToolButton* browse =
        make_tool_button("choose folder", make_icon(Icon::Folder), "Choose where the folder goes");
    auto* row = new QWidget;
    make_row(row)->addWidget(folder, 1);
    row->layout()->addWidget(browse);
    add_captioned(parts.body, "", folder->accessibleName(), row);
    QObject::connect(browse, &QToolButton::clicked, folder, [folder] {
        auto* dialog = new QFileDialog(folder, "Put the model's folder in");
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setFileMode(QFileDialog::Directory);
        QObject::connect(dialog, &QFileDialog::fileSelected, folder, [folder](const QString& chosen) {
            folder->setText(QDir(chosen).filePath(folder->text().section('/', -1)));
            folder->setModified(true);
        });
        dialog->open();
    });
    return folder;
}

QString describe_export(const app::AttachedRun& run, bool as_adapter) {
    if (!as_adapter) return "A full model with its tokenizer, which transformers and vLLM load.";
    const bool on_nf4 =
        app::string_at(app::parse_document(run.config_text()), "policy.quantization") == "nf4";
    return QString("A small PEFT adapter, which needs the model that the run started from%1.")
        .arg(on_nf4 ? ", loaded in NF4" : "");
}

// For a user who has left the run since the export began.
void show_export_failure(QWidget* window, const QString& reason) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, "Export the model",
                                "The model was not exported. " + reason, QMessageBox::Close, window);
    box->setObjectName("export failed");
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

}  // namespace

void ask_to_export(QWidget* parent, const app::AttachedRun& run, std::vector<ListedCheckpoint> checkpoints,
                   int step, const OnOutcome& done) {
    std::erase_if(checkpoints, [](const ListedCheckpoint& each) { return !each.problem.empty(); });
    if (checkpoints.empty()) return done("No checkpoint of this run can be read.", false);
    const bool is_local = run.host().is_local();
    const Confirmation parts =
        make_confirmation(parent, "Export the model", is_local ? "Export" : "Download…");
    parts.dialog->setObjectName("export dialog");
    auto* checkpoint = new ComboBox;
    for (const ListedCheckpoint& each : checkpoints)
        checkpoint->addItem(app::checkpoint_title(each), each.step);
    checkpoint->setCurrentIndex(std::max(0, checkpoint->findData(step)));
    add_captioned(parts.body, "exported checkpoint", "Checkpoint", checkpoint);
    auto* form = new ComboBox;
    form->addItems({"Merged model", "Adapter only"});
    form->setParent(parts.dialog);
    checkpoints.front().has_adapter ? add_captioned(parts.body, "export form", "Format", form) : form->hide();
    QLabel* note = make_paragraph({}, "muted");
    parts.body->addWidget(note);
    QLineEdit* folder = is_local ? add_export_folder(parts) : nullptr;
    auto* error = new Banner;
    parts.body->addWidget(error);

    const auto show_choice = [=, &run] {
        const bool as_adapter = form->currentIndex() == 1;
        note->setText(describe_export(run, as_adapter));
        if (folder == nullptr || folder->isModified()) return;
        folder->setText(QString("~/models/%1-step-%2%3")
                            .arg(run.folder().section('/', -1), checkpoint->currentData().toString(),
                                 as_adapter ? "-adapter" : ""));
    };
    for (const QComboBox* choice : {checkpoint, form})
        QObject::connect(choice, &QComboBox::currentIndexChanged, note, show_choice);
    show_choice();

    QObject::connect(parts.confirm, &QPushButton::clicked, parent, [=, &run] {
        const int chosen = checkpoint->currentData().toInt();
        const bool merge = form->currentIndex() == 0;
        if (folder == nullptr) {
            parts.dialog->accept();
            return download_model(parent, {run.host(), run.folder()}, chosen, merge);
        }
        if (folder->text().trimmed().isEmpty()) return error->show_message("Enter a folder for the model.");
        error->show_message({});
        parts.confirm->setEnabled(false);
        parts.confirm->setText("Exporting…");
        parts.cancel->setText("Hide");
        const QStringList arguments{"export",
                                    run.folder(),
                                    "--step",
                                    QString::number(chosen),
                                    "--out=" + folder->text(),
                                    merge ? "--merge" : "--adapter-only"};
        QWidget* window = parent->window();
        new app::BackendCall(
            window, arguments,
            [=, page = QPointer<QWidget>(parent),
             dialog = QPointer<QDialog>(parts.dialog)](const app::BackendReply& reply) {
                const QString reason = reply.reason();
                if (!page) return reply.status == 0 ? void() : show_export_failure(window, reason);
                if (reply.status == 0) {
                    if (dialog) dialog->accept();
                    return done(QString("Exported step %1 to %2").arg(chosen).arg(reply.output), true);
                }
                if (!dialog) return done("The model was not exported. " + reason, false);
                error->show_message(reason);
                parts.confirm->setEnabled(true);
                parts.confirm->setText("Export");
                parts.cancel->setText("Cancel");
            });
    });
    open_fitted(parts, parts.confirm, checkpoint);
}

void ask_to_delete(QWidget* parent, const app::AttachedRun& run, const ListedCheckpoint& checkpoint,
                   const OnOutcome& done) {
    const QStringList command{"delete-checkpoint", run.folder(), "--step", QString::number(checkpoint.step)};
    const auto report = [done, step = checkpoint.step](const app::BackendReply& reply) {
        done(reply.status == 0 ? QString("Deleted the checkpoint of step %1.").arg(step)
                               : "The checkpoint was not deleted. " + reply.reason(),
             reply.status == 0);
    };
    const auto confirm = [=, host = run.host()](const app::BackendReply& checked) {
        if (checked.status != 0) return report(checked);
        QStringList consequences = checked.output.split('\n', Qt::SkipEmptyParts);
        // Without --force, a consequence that has arisen since the check stops the deletion.
        const QStringList arguments = consequences.isEmpty() ? command : command + QStringList{"--force"};
        if (checkpoint.best) consequences.prepend("It has the run's best eval result.");
        const Confirmation parts = make_confirmation(parent, "Delete a checkpoint", "Delete");
        parts.dialog->setObjectName("delete dialog");
        parts.body->addWidget(
            make_paragraph(QString("Delete the checkpoint of step %1?").arg(checkpoint.step), "heading"));
        parts.body->addWidget(
            make_paragraph(QString("This frees %1, and cannot be undone. Exported models and runs "
                                   "that started from it keep working.")
                               .arg(app::format_size(checkpoint.bytes))));
        for (const QString& each : consequences)
            parts.body->addWidget(make_paragraph("•  " + each, "warning"));
        QObject::connect(parts.confirm, &QPushButton::clicked, parts.dialog, &QDialog::accept);
        QObject::connect(parts.dialog, &QDialog::accepted, parent,
                         [=] { new app::BackendCall(host, parent, arguments, report); });
        open_fitted(parts, parts.cancel, parts.cancel);
    };
    new app::BackendCall(run.host(), parent, command + QStringList{"--check"}, confirm);
}

void ask_to_train_longer(QWidget* parent, app::AttachedRun& run) {
    const Json document = app::parse_document(run.config_text());
    if (!app::has_checkpoint(run) || !document.is_object()) return;
    const Config config = typed_config(resolve_config(document).document);
    const int from = run.status()->checkpoint_step.value_or(0);
    const Confirmation parts = make_confirmation(parent, "Train longer", "Train");
    parts.dialog->setObjectName("train longer dialog");
    auto* more = new QLineEdit(QString::number(config.steps));
    add_captioned(parts.body, "more steps", "Steps to add to the planned " + QString::number(config.steps),
                  more);
    QLabel* note = make_paragraph({}, "muted");
    parts.body->addWidget(note);
    const auto total = [=]() -> std::optional<int> {
        const int added = more->text().toInt();
        const int64_t sum = int64_t{config.steps} + added;
        return added > 0 && find_setting("steps")->accepts(sum) ? std::optional(static_cast<int>(sum))
                                                                : std::nullopt;
    };
    const auto show_plan = [=] {
        const std::optional<int> steps = total();
        parts.confirm->setEnabled(steps.has_value());
        note->setText(steps ? app::describe_longer_training(config, from, *steps)
                            : "Enter a number of steps, such as 100.");
    };
    QObject::connect(more, &QLineEdit::textChanged, note, show_plan);
    show_plan();
    QObject::connect(parts.confirm, &QPushButton::clicked, parent, [=, &run] {
        const std::optional<int> steps = total();
        parts.dialog->accept();
        with_trust(parent, run, [&run, steps] { run.restart(steps); });
    });
    more->selectAll();
    open_fitted(parts, parts.confirm, more);
}

}  // namespace reins::ui
