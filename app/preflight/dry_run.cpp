#include "app/preflight/dry_run.h"

#include "app/backend/reply_fields.h"
#include "app/editor/config_draft.h"
#include "app/editor/draft_call.h"

namespace reins::app {

DryRun::DryRun(const ConfigDraft& draft, QObject* parent) : QObject(parent), draft_(draft) {}

bool DryRun::is_current() const {
    return tried_ == draft_.first_run() && tried_on_ == draft_.host();
}

void DryRun::start() {
    call_ = std::make_unique<QObject>();
    tried_ = draft_.first_run();
    tried_on_ = draft_.host();
    state_ = State::Running;
    call_with_document(draft_.host(), call_.get(), {"dry-run"}, tried_, {"--json"},
                       [this](const BackendReply& reply) { take_reply(reply); });
    emit changed();
}

void DryRun::clear() {
    call_.reset();
    state_ = State::None;
    emit changed();
}

void DryRun::take_reply(const BackendReply& reply) {
    const Json answer = parse_reply(reply.output);
    result_ = {number_at<double>(answer, "load_seconds"),      number_at<double>(answer, "step_seconds"),
               number_at<double>(answer, "projected_seconds"), number_at(answer, "peak_memory_bytes"),
               number_at(answer, "estimated_bytes"),           text_at(answer, "error")};
    for (const Json& note : part_at(answer, "notes")) {
        if (note.is_string()) result_.notes << QString::fromStdString(note);
    }
    state_ = part_at(answer, "ok") == true ? State::Done : State::Failed;
    if (state_ == State::Failed && result_.error.isEmpty()) result_.error = reply.errors;
    emit changed();
}

}  // namespace reins::app
