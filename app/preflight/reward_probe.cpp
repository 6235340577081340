#include "app/preflight/reward_probe.h"

#include <algorithm>
#include "app/backend/document_fields.h"
#include "app/editor/config_draft.h"
#include "app/editor/draft_call.h"
#include "app/editor/field_text.h"
#include "app/editor/prompt_or_chat.h"
#include "app/widgets/formatting.h"
#include "schema/replies/probe_replies.h"

namespace reins::app {

RewardProbe::RewardProbe(const ConfigDraft& draft, QObject* parent)
    : QObject(parent), draft_(draft), settings_(scoring_settings()) {
    connect(&draft, &ConfigDraft::changed, this, [this] {
        if (std::exchange(settings_, scoring_settings()) == settings_) return;
        state_ = State::Idle;
        rewards_.clear();
        unload();
    });
}

Json RewardProbe::scoring_settings() const {
    Json parts = Json::array({draft_.host().name.toStdString()});
    for (const char* key : {"rewards", "policy", "data.chat"})
        parts.push_back(json_at(draft_.resolved().document, key));
    return parts;
}

bool RewardProbe::sends_requests() const {
    const Json& rewards = json_at(draft_.resolved().document, "rewards");
    return std::any_of(rewards.begin(), rewards.end(),
                       [](const Json& reward) { return reward.contains("url"); });
}

void RewardProbe::score(const ProbeInput& text) {
    Json request = Json::object();
    if (const std::string columns = text.columns.trimmed().toStdString(); !columns.empty()) {
        if (const std::string error = json_object_error(columns); !error.empty())
            return fail("Columns: " + qt(error) + R"( Write them like {"answer": "12"}.)");
        request = Json::parse(columns);
    }
    request["prompt"] = prompt_or_chat(text.prompt);
    request["response"] = text.response.toStdString();
    pending_request_ = QByteArray::fromStdString(to_line(request));
    if (score_call_ == nullptr) {
        state_ = State::Loading;
        launch();
    } else {
        if (state_ != State::Loading) state_ = State::Scoring;
        send_next();
    }
    emit changed();
}

void RewardProbe::launch() {
    score_call_ = std::make_unique<QObject>();
    const auto ended = [this](const BackendReply& reply) {
        // Retry with any newer input: it may not have the problem that ended the process.
        const QByteArray newer = in_flight_ ? pending_request_ : QByteArray();
        unload();
        if (newer.isEmpty()) return fail(reply.reason());
        pending_request_ = newer;
        state_ = State::Loading;
        launch();
        emit changed();
    };
    call_with_document(draft_.host(), score_call_.get(), {"score"}, draft_.first_run(), {}, ended,
                       [this](QProcess& process) {
                           connect(&process, &QProcess::started, score_call_.get(), [this, &process] {
                               process_ = &process;
                               send_next();
                           });
                           connect(&process, &QProcess::readyReadStandardOutput, score_call_.get(),
                                   [this, &process] {
                                       while (process.canReadLine()) on_line(process.readLine());
                                   });
                       });
}

void RewardProbe::send_next() {
    if (process_ == nullptr || in_flight_ || pending_request_.isEmpty()) return;
    process_->write(std::exchange(pending_request_, {}));
    in_flight_ = true;
}

void RewardProbe::on_line(const QByteArray& line) {
    if (!line.startsWith('{')) return;
    const auto scores = parse_reply<ScoreReply>(line.toStdString());
    if (!scores) {
        in_flight_ = false;
        return fail(BackendReply{.status = 0}.why_unreadable());
    }
    in_flight_ = false;
    total_ = scores->reward;
    truncated_ = scores->truncated > 0;
    rewards_.clear();
    for (const Json& reward : json_at(draft_.resolved().document, "rewards")) {
        const auto name = reward.at("name").get<std::string>();
        const auto score =
            std::ranges::find(scores->rewards, name, &decltype(scores->rewards)::value_type::first);
        rewards_.push_back({qt(name), score != scores->rewards.end() ? score->second : std::nullopt,
                            number_at<double>(reward, "weight").value_or(1)});
        for (const auto& [column, value] : scores->columns.items()) {
            if (!column.starts_with(name + '/')) continue;
            rewards_.back().fields << qt(column.substr(name.size() + 1)) + ": " +
                                          abbreviated(qt(value.is_string() ? value.get<std::string>()
                                                                           : to_line(value)));
        }
    }
    if (state_ != State::Failed) state_ = pending_request_.isEmpty() ? State::Scored : State::Scoring;
    send_next();
    emit changed();
}

void RewardProbe::fail(const QString& why) {
    state_ = State::Failed;
    failure_ = why;
    rewards_.clear();
    emit changed();
}

void RewardProbe::unload() {
    score_call_.reset();
    process_.clear();
    pending_request_.clear();
    in_flight_ = false;
    if (state_ == State::Loading || state_ == State::Scoring) state_ = State::Idle;
    emit changed();
}

void RewardProbe::read_first_row() {
    const Json& data = json_at(draft_.resolved().document, "data");
    const Json& train = json_at(data, "train");
    const Json first = train.is_array() && !train.empty() ? train[0] : train;
    if (std::exchange(data_read_, data) == data || !first.is_string()) return;
    QStringList arguments{"data", qt(first.get<std::string>())};
    for (const auto& [name, value] : data.items()) {
        if (name != "train" && name != "eval" && !value.is_null())
            arguments << "--set"
                      << "data." + qt(name) + '=' + qt(to_line(value)).trimmed();
    }
    const auto read_row = [this, draws = json_at(data, "draw")](QProcess& process) {
        if (!process.canReadLine()) return;
        Json row = parse_document(QString::fromUtf8(process.readLine()));
        process.disconnect(data_call_.get());
        process.kill();
        if (!row.is_object() || !row.contains("prompt")) return;
        const Json prompt = row["prompt"];
        row.erase("prompt");
        for (const auto& [column, values] : draws.items()) {
            if (!values.empty()) row[column] = values.front();
        }
        emit first_row(qt(prompt.is_string() ? prompt.get<std::string>() : prompt.dump()),
                       field_text(*find_setting("data.draw"), row));
    };
    data_call_ = std::make_unique<QObject>();
    new BackendCall(
        draft_.host(), data_call_.get(), arguments, [](const BackendReply&) {},
        [&](QProcess& process) {
            connect(&process, &QProcess::readyReadStandardOutput, data_call_.get(),
                    [read_row, &process] { read_row(process); });
        });
}

}  // namespace reins::app
