#include "ui/window/run_list_actions.h"

#include <QDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QShortcut>

#include "app/backend/backend_call.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/confirmation.h"

namespace reins::ui {

RunKeeping::RunKeeping(app::RunList& runs, QWidget* parent) : QObject(parent), runs_(runs), parent_(parent) {}

void RunKeeping::call(const app::Host& host, const QStringList& arguments, const QString& failure,
                      const std::function<void(const QString&)>& done) {
    new app::BackendCall(host, this, arguments, [this, host, failure, done](const app::BackendReply& reply) {
        runs_.refresh_host(host);
        reply.status == 0 ? done(reply.output) : emit refused(failure + ' ' + reply.errors);
    });
}

void RunKeeping::ask_for_label(const app::ListedRun& run) {
    const Confirmation made = make_confirmation(parent_, "Name and notes", "Save");
    const QString folder_name = run.folder.section('/', -1);
    auto* name = new QLineEdit(run.name());
    name->setObjectName("run name");
    name->setAccessibleName("Name");
    name->setPlaceholderText(folder_name);
    name->selectAll();
    auto* notes = new QPlainTextEdit(run.notes);
    notes->setObjectName("run notes");
    notes->setAccessibleName("Notes");
    notes->setProperty("role", "field");
    notes->setPlaceholderText("What this run tries, and what came of it");
    notes->setTabChangesFocus(true);
    auto* refusal = new Banner;
    made.body->addWidget(make_label("Name", "strong"));
    made.body->addWidget(name);
    made.body->addWidget(make_paragraph("The folder keeps its own name.", "note"));
    made.body->addSpacing(6);
    made.body->addWidget(make_label("Notes", "strong"));
    made.body->addWidget(notes, 1);
    made.body->addWidget(refusal);
    made.confirm->setDefault(true);
    made.confirm->setToolTip("Ctrl+Enter");
    connect(new QShortcut(QKeySequence("Ctrl+Return"), made.dialog), &QShortcut::activated, made.confirm,
            &QPushButton::click);

    // The dialog stays until both are stored, so that a refusal loses no text.
    const auto store = [this, made, refusal, host = run.host](const QStringList& arguments,
                                                              const std::function<void()>& then) {
        new app::BackendCall(host, made.dialog, arguments,
                             [this, made, refusal, host, then](const app::BackendReply& reply) {
                                 runs_.refresh_host(host);
                                 if (reply.status == 0) return then();
                                 refusal->say(reply.errors);
                                 made.confirm->setEnabled(true);
                             });
    };
    connect(made.confirm, &QPushButton::clicked, made.dialog, [=, folder = run.folder] {
        const QString title = name->text().trimmed();
        made.confirm->setEnabled(false);
        store({"rename", "--", folder, title == folder_name ? QString() : title}, [=] {
            store({"note", "--", folder, notes->toPlainText()}, [made] { made.dialog->accept(); });
        });
    });
    made.dialog->open();
    name->setFocus();
}

void RunKeeping::ask_to_trash(const app::ListedRun& run) {
    call(run.host, {"trash", run.folder, "--check"}, "Nothing was moved to the trash.",
         [this, run](const QString& uses) { confirm_trash(run, uses); });
}

void RunKeeping::confirm_trash(const app::ListedRun& run, const QString& uses) {
    const Confirmation made = make_confirmation(parent_, "Move to the trash", "Move to the trash");
    made.body->addWidget(
        make_paragraph(QString("Move “%1” to the trash?").arg(app::one_line(run.name())), "heading"));
    made.body->addWidget(make_paragraph(
        QString("The whole folder goes, with its checkpoints. It can be restored from the trash%1, and takes "
                "up its room until that is emptied.")
            .arg(run.host.is_local() ? QString() : " on " + run.host.name)));
    made.body->addWidget(make_paragraph(run.folder, "note"));
    auto* warning = new Banner;
    made.body->addWidget(warning);
    warning->say(uses, Banner::Level::Warning);
    connect(made.confirm, &QPushButton::clicked, made.dialog, &QDialog::accept);
    connect(made.dialog, &QDialog::accepted, this, [this, run, warned = !uses.isEmpty()] {
        QStringList arguments{"trash", run.folder};
        if (warned) arguments << "--force";
        call(run.host, arguments, "Nothing was moved to the trash.",
             [this, run](const QString&) { emit removed(run.address()); });
    });
    made.cancel->setDefault(true);
    made.dialog->open();
    made.cancel->setFocus();
}

void RunKeeping::forget(const app::ListedRun& run) {
    call(run.host, {"forget", run.folder}, "The run stays in the list.",
         [this, run](const QString&) { emit removed(run.address()); });
}

}  // namespace reins::ui
