#include "ui/window/run_list_actions.h"

#include <QDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QRegularExpression>
#include <QShortcut>
#include <optional>

#include "app/backend/backend_call.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/confirmation.h"

namespace reins::ui {

RunListActions::RunListActions(app::RunList& runs, QWidget* parent)
    : QObject(parent), runs_(runs), parent_(parent) {}

void RunListActions::call(const app::Host& host, const QStringList& arguments, const QString& failure,
                          const std::function<void(const QString&)>& done) {
    new app::BackendCall(host, this, arguments, [this, host, failure, done](const app::BackendReply& reply) {
        runs_.refresh_host(host);
        reply.status == 0 ? done(reply.output) : emit refused(failure + ' ' + reply.errors);
    });
}

void RunListActions::ask_for_label(const app::ListedRun& run) {
    const Confirmation parts = make_confirmation(parent_, "Name and notes", "Save");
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
    notes->setPlaceholderText("What this run tries, and how it went");
    notes->setTabChangesFocus(true);
    auto* error_banner = new Banner;
    parts.body->addWidget(make_label("Name", "strong"));
    parts.body->addWidget(name);
    parts.body->addWidget(make_paragraph("The folder keeps its own name.", "note"));
    parts.body->addSpacing(6);
    parts.body->addWidget(make_label("Notes", "strong"));
    parts.body->addWidget(notes, 1);
    parts.body->addWidget(error_banner);
    parts.confirm->setDefault(true);
    parts.confirm->setToolTip("Ctrl+Enter");
    connect(new QShortcut(QKeySequence("Ctrl+Return"), parts.dialog), &QShortcut::activated, parts.confirm,
            &QPushButton::click);

    // The dialog stays open until the name and the notes are both stored, so that an error loses no text.
    const auto store = [this, parts, error_banner, host = run.host](const QStringList& arguments,
                                                                    const std::function<void()>& then) {
        new app::BackendCall(host, parts.dialog, arguments,
                             [this, parts, error_banner, host, then](const app::BackendReply& reply) {
                                 runs_.refresh_host(host);
                                 if (reply.status == 0) return then();
                                 error_banner->show_message(reply.errors);
                                 parts.confirm->setEnabled(true);
                             });
    };
    connect(parts.confirm, &QPushButton::clicked, parts.dialog, [=, folder = run.folder] {
        const QString title = name->text().trimmed();
        parts.confirm->setEnabled(false);
        store({"rename", "--", folder, title == folder_name ? QString() : title}, [=] {
            store({"note", "--", folder, notes->toPlainText()}, [parts] { parts.dialog->accept(); });
        });
    });
    parts.dialog->open();
    name->setFocus();
}

void RunListActions::ask_for_tags(const std::vector<app::RunAddress>& runs) {
    std::optional<QStringList> shared;
    for (const app::RunAddress& address : runs) {
        const app::ListedRun* run = runs_.known(address);
        if (run == nullptr) continue;
        if (!shared) shared = run->tags;
        shared->removeIf([run](const QString& tag) { return !run->tags.contains(tag); });
    }
    if (!shared) return;
    const Confirmation parts = make_confirmation(parent_, "Tags", "Save");
    auto* field = new QLineEdit(shared->join(' '));
    field->setObjectName("run tags");
    field->setAccessibleName("Tags");
    field->setPlaceholderText("baseline long-context");
    const bool several = runs.size() > 1;
    parts.body->addWidget(
        make_label(several ? QString("Tags of all %1 runs").arg(runs.size()) : QString("Tags"), "strong"));
    parts.body->addWidget(field);
    parts.body->addWidget(make_paragraph(
        QString("Separate tags with spaces.") + (several ? " Each run keeps its other tags." : ""), "note"));
    parts.confirm->setDefault(true);
    connect(parts.confirm, &QPushButton::clicked, parts.dialog, &QDialog::accept);
    connect(parts.dialog, &QDialog::accepted, this, [this, runs, field, before = *shared] {
        const QStringList tags = field->text().split(QRegularExpression("[\\s,]+"), Qt::SkipEmptyParts);
        QStringList removed = before;
        removed.removeIf([&](const QString& tag) { return tags.contains(tag); });
        change_tags(runs, tags, removed);
    });
    parts.dialog->open();
    field->setFocus();
}

void RunListActions::change_tags(std::vector<app::RunAddress> runs, const QStringList& added,
                                 const QStringList& removed) {
    if (runs.empty()) return;
    const app::RunAddress run = runs.back();
    runs.pop_back();
    QStringList arguments{"tag"};
    for (const QString& tag : removed) arguments << "--remove=" + tag;
    arguments << "--" << run.folder << added;
    call(run.host, arguments, "The tags were not all saved.",
         [this, runs, added, removed](const QString&) { change_tags(runs, added, removed); });
}

void RunListActions::ask_to_trash(const app::ListedRun& run) {
    call(run.host, {"trash", run.folder, "--check"}, "Nothing was moved to the trash.",
         [this, run](const QString& uses) { confirm_trash(run, uses); });
}

void RunListActions::confirm_trash(const app::ListedRun& run, const QString& uses) {
    const Confirmation parts = make_confirmation(parent_, "Move to the trash", "Move to the trash");
    parts.body->addWidget(
        make_paragraph(QString("Move “%1” to the trash?").arg(app::one_line(run.name())), "heading"));
    parts.body->addWidget(
        make_paragraph(QString("This moves the entire folder, including its checkpoints. It can be restored "
                               "from the trash%1, and uses disk space until the trash is emptied.")
                           .arg(run.host.is_local() ? QString() : " on " + run.host.name)));
    parts.body->addWidget(make_paragraph(run.folder, "note"));
    auto* warning = new Banner;
    parts.body->addWidget(warning);
    warning->show_message(uses, Banner::Level::Warning);
    connect(parts.confirm, &QPushButton::clicked, parts.dialog, &QDialog::accept);
    connect(parts.dialog, &QDialog::accepted, this, [this, run, warned = !uses.isEmpty()] {
        QStringList arguments{"trash", run.folder};
        if (warned) arguments << "--force";
        call(run.host, arguments, "Nothing was moved to the trash.",
             [this, run](const QString&) { emit removed(run.address()); });
    });
    parts.cancel->setDefault(true);
    parts.dialog->open();
    parts.cancel->setFocus();
}

void RunListActions::forget(const app::ListedRun& run) {
    call(run.host, {"forget", run.folder}, "The run stays in the list.",
         [this, run](const QString&) { emit removed(run.address()); });
}

}  // namespace reins::ui
