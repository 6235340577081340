#include "app/preflight/preflight.h"

#include "app/backend/link_state.h"
#include "app/editor/config_draft.h"
#include "app/editor/draft_call.h"

namespace reins::app {

Preflight::Preflight(const ConfigDraft& draft, QObject* parent) : QObject(parent), draft_(draft) {
    debounce_timer_.setSingleShot(true);
    connect(&debounce_timer_, &QTimer::timeout, this, [this] {
        check_ = std::make_unique<QObject>();
        call_with_document(draft_.host(), check_.get(), {"check"}, draft_.first_run(),
                           full_ ? QStringList{"--json"} : QStringList{"--json", "--quick"},
                           [this](const BackendReply& reply) { on_reply(reply); });
    });
    connect(&draft, &ConfigDraft::changed, this, [this] { restart(false); });
    restart(false);
}

std::vector<Problem> Preflight::immediate_problems() const {
    std::vector<Problem> found = more_problems_ ? more_problems_() : std::vector<Problem>();
    found.insert(found.end(), draft_.resolved().problems.begin(), draft_.resolved().problems.end());
    return found;
}

void Preflight::restart(bool full) {
    check_.reset();
    debounce_timer_.stop();
    full_ = full;
    current_ = false;
    if (std::exchange(origin_, draft_.origin()) != origin_) report_ = {};
    problems_ = immediate_problems();
    state_ = has_errors(problems_) ? State::Refused : State::Checking;
    if (state_ == State::Checking) debounce_timer_.start(full ? 0 : 500);
    emit changed();
}

void Preflight::on_reply(const BackendReply& reply) {
    if (std::optional<CheckReply> checked = reply.read<CheckReply>()) {
        report_ = std::move(*checked);
        problems_ = report_.problems;
        current_ = true;
        state_ = report_.ok ? State::Passed : State::Refused;
    } else {
        state_ = State::Unknown;
        const bool host_failed = reply.is_unreachable() || reply.is_host_unusable();
        const QString why =
            host_failed ? link_after_failure(reply.status, reply.errors).error : reply.why_unreadable();
        problems_ = {{"", "The check returned no result.", why.toStdString(), Problem::Level::Warning}};
    }
    emit changed();
}

}  // namespace reins::app
