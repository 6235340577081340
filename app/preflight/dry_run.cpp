#include "app/preflight/dry_run.h"

#include "app/backend/reply_fields.h"
#include "app/editor/config_draft.h"
#include "app/editor/draft_call.h"

namespace reins::app {

DryRun::DryRun(const ConfigDraft& draft, QObject* parent) : QObject(parent), draft_(draft) {}

bool DryRun::is_current() const {
    return config_ == draft_.first_run() && host_ == draft_.host();
}

void DryRun::start() {
    call_ = std::make_unique<QObject>();
    config_ = draft_.first_run();
    host_ = draft_.host();
    state_ = State::Running;
    call_with_document(draft_.host(), call_.get(), {"dry-run"}, config_, {"--json"},
                       [this](const BackendReply& reply) { on_reply(reply); });
    emit changed();
}

void DryRun::clear() {
    call_.reset();
    state_ = State::None;
    emit changed();
}

void DryRun::on_reply(const BackendReply& reply) {
    const Json output = parse_reply(reply.output);
    result_ = {number_at<double>(output, "load_seconds"),      number_at<double>(output, "step_seconds"),
               number_at<double>(output, "projected_seconds"), number_at(output, "peak_memory_bytes"),
               number_at(output, "estimated_bytes"),           string_at(output, "error")};
    for (const Json& note : json_at(output, "notes")) {
        if (note.is_string()) result_.notes << QString::fromStdString(note);
    }
    state_ = json_at(output, "ok") == true ? State::Done : State::Failed;
    if (state_ == State::Failed && result_.error.isEmpty()) result_.error = reply.errors;
    emit changed();
}

}  // namespace reins::app
