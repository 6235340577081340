#include "ui/window/trust_dialog.h"

#include <QDialog>
#include <QLabel>
#include <QPointer>
#include <QPushButton>

#include <QMessageBox>
#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/backend/document_fields.h"
#include "app/widgets/formatting.h"
#include "schema/specs/reward_spec.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/confirmation.h"

namespace reins::ui {
namespace {

// Whether `reins trust` could have anything to list. It looks at these settings of the environment and of
// every reward, also in eval sets.
bool names_code_or_token(const Json& value) {
    if (!value.is_structured()) return false;
    for (const char* key : {"file", "interpreter", "token_variable"}) {
        if (value.contains(key) && !value[key].is_null()) return true;
    }
    return std::any_of(value.begin(), value.end(), names_code_or_token);
}

void show_trust_failure(QWidget* parent, const QString& reason) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, "Trust this run",
                                "The run could not be trusted, so nothing was done. " + reason,
                                QMessageBox::Close, parent);
    box->setObjectName("trust failed");
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

void show_trust_dialog(QWidget* parent, const app::Host& host, const QString& run_folder,
                       const QString& untrusted, const std::function<void()>& then) {
    const Confirmation parts = make_confirmation(parent, "Trust this run", "Trust this run");
    parts.dialog->setObjectName("trust");
    parts.body->addWidget(make_paragraph("Trust a run that you did not start?", "heading"));
    parts.body->addWidget(
        make_paragraph("Its code would run with your permissions. Agree only if you trust:"));
    for (QString part : untrusted.split('\n', Qt::SkipEmptyParts))
        parts.body->addWidget(make_paragraph("•  " + part.replace(0, 1, part.front().toUpper())));
    parts.body->addWidget(make_paragraph("The run is in " + run_folder, "note"));
    QObject::connect(parts.confirm, &QPushButton::clicked, parts.dialog, &QDialog::accept);
    QObject::connect(parts.dialog, &QDialog::accepted, parent, [=] {
        new app::BackendCall(host, parent, {"trust", run_folder}, [=](const app::BackendReply& reply) {
            reply.status == 0 ? then() : show_trust_failure(parent, reply.reason());
        });
    });
    parts.cancel->setDefault(true);
    parts.dialog->open();
    parts.cancel->setFocus();
}

void ask_for_trust(QWidget* parent, const app::Host& host, const QString& run_folder,
                   const std::function<void()>& then) {
    new app::BackendCall(host, parent, {"trust", run_folder, "--check"}, [=](const app::BackendReply& reply) {
        if (reply.status == 0 && reply.output.isEmpty()) return then();
        show_trust_dialog(parent, host, run_folder,
                          reply.status == 0
                              ? reply.output
                              : "any code that it refers to, which could not be listed: " + reply.reason(),
                          then);
    });
}

}  // namespace

void with_trust(QWidget* parent, const app::Host& host, const QString& run_folder, const Json& config,
                const std::function<void()>& then) {
    if (config.is_object() && !names_code_or_token(config)) return then();
    ask_for_trust(parent, host, run_folder, then);
}

void with_trust(QWidget* parent, const app::AttachedRun& run, const std::function<void()>& then) {
    const QPointer<const app::AttachedRun> alive = &run;
    with_trust(parent, run.host(), run.folder(), app::parse_document(run.config_text()), [alive, then] {
        if (alive) then();
    });
}

}  // namespace reins::ui
