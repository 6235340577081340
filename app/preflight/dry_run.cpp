#include "app/preflight/dry_run.h"

#include "app/editor/config_draft.h"
#include "app/editor/draft_call.h"
#include "app/widgets/formatting.h"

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
    result_ = reply.read<DryRunReply>().value_or(DryRunReply());
    state_ = result_.ok ? State::Done : State::Failed;
    failure_ = result_.ok ? QString() : result_.error ? qt(*result_.error) : reply.why_unreadable();
    emit changed();
}

}  // namespace reins::app
