#include "app/preflight.h"

#include "app/config_draft.h"
#include "app/draft_call.h"

namespace reins::app {

Preflight::Preflight(const ConfigDraft& draft, QObject* parent) : QObject(parent), draft_(draft) {
    pause_.setSingleShot(true);
    pause_.setInterval(700);
    connect(&pause_, &QTimer::timeout, this, [this] {
        check_ = std::make_unique<QObject>();
        call_with_document(check_.get(), "check", draft_.document(), "--json",
                           [this](const BackendReply& reply) { take_reply(reply); });
    });
    connect(&draft, &ConfigDraft::changed, this, &Preflight::restart);
    restart();
}

void Preflight::restart() {
    check_.reset();
    pause_.stop();
    bytes_per_rank_.reset();
    problems_ = draft_.resolved().problems;
    state_ = has_errors(problems_) ? State::Refused : State::Checking;
    if (state_ == State::Checking) pause_.start();
    emit changed();
}

void Preflight::take_reply(const BackendReply& reply) {
    try {
        const Json report = Json::parse(reply.output.toStdString());
        problems_.clear();
        for (const Json& problem : report.at("problems")) {
            const auto text = [&](const char* name) {
                const Json value = problem.value(name, Json());
                return value.is_string() ? value.get<std::string>() : "";
            };
            problems_.push_back(
                {text("key"), text("message"), text("fix"),
                 text("level") == "warning" ? Problem::Level::Warning : Problem::Level::Error});
        }
        const Json* bytes = find_value(report, "memory.per_rank_bytes");
        if (bytes != nullptr && bytes->is_number() && *bytes > 0) bytes_per_rank_ = bytes->get<int64_t>();
        state_ = report.at("ok").get<bool>() ? State::Passed : State::Refused;
    } catch (const Json::exception&) {
        state_ = State::Unknown;
        problems_ = {{"", "The check gave no answer.", reply.errors.toStdString(), Problem::Level::Warning}};
    }
    emit changed();
}

}  // namespace reins::app
