#include "app/preflight/preflight.h"

#include "app/backend/link_state.h"
#include "app/backend/reply_fields.h"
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

void Preflight::restart(bool full) {
    check_.reset();
    debounce_timer_.stop();
    full_ = full;
    current_ = false;
    if (std::exchange(origin_, draft_.origin()) != origin_) report_ = {};
    problems_ = draft_.resolved().problems;
    state_ = has_errors(problems_) ? State::Refused : State::Checking;
    if (state_ == State::Checking) debounce_timer_.start(full ? 0 : 500);
    emit changed();
}

void Preflight::on_reply(const BackendReply& reply) {
    try {
        const Json output = Json::parse(reply.output.toStdString());
        problems_.clear();
        for (const Json& problem : output.at("problems")) {
            const auto text = [&](const char* name) { return string_at(problem, name).toStdString(); };
            problems_.push_back(
                {text("key"), text("message"), text("fix"),
                 text("level") == "warning" ? Problem::Level::Warning : Problem::Level::Error});
            for (const auto& [key, value] : json_at(problem, "set").items())
                problems_.back().assignments.push_back(key + "=" += to_line(value));
        }
        report_ = read_check_report(output);
        current_ = true;
        state_ = output.at("ok").get<bool>() ? State::Passed : State::Refused;
    } catch (const Json::exception&) {
        state_ = State::Unknown;
        const bool host_failed = reply.is_unreachable() || reply.is_host_unusable();
        const QString why = host_failed ? link_after_failure(reply.status, reply.errors).error : reply.errors;
        problems_ = {{"", "The check returned no result.", why.toStdString(), Problem::Level::Warning}};
    }
    emit changed();
}

Json changes_to_fix(const Problem& problem) {
    Json changes = Json::object();
    for (const std::string& assignment : problem.assignments) {
        const size_t equals = assignment.find('=');
        const std::string text = assignment.substr(equals + 1);
        changes[assignment.substr(0, equals)] = Json::accept(text) ? Json::parse(text) : Json(text);
    }
    return changes;
}

}  // namespace reins::app
