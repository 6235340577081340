#include "app/preflight/reward_probe.h"

#include "app/backend/reply_fields.h"
#include "app/editor/config_draft.h"
#include "app/editor/draft_call.h"
#include "app/editor/field_text.h"
#include "app/editor/prompt_or_chat.h"
#include "app/widgets/formatting.h"

namespace reins::app {

RewardProbe::RewardProbe(const ConfigDraft& draft, QObject* parent)
    : QObject(parent), draft_(draft), settings_(scoring_settings()) {
    connect(&draft, &ConfigDraft::changed, this, [this] {
        if (std::exchange(settings_, scoring_settings()) == settings_) return;
        state_ = State::Idle;
        rewards_.clear();
        rest();
    });
}

Json RewardProbe::scoring_settings() const {
    Json parts = Json::array({draft_.host().name.toStdString()});
    for (const char* key : {"rewards", "policy", "data.chat"})
        parts.push_back(part_at(draft_.resolved().document, key));
    return parts;
}

bool RewardProbe::sends_requests() const {
    const Json& rewards = part_at(draft_.resolved().document, "rewards");
    return std::any_of(rewards.begin(), rewards.end(),
                       [](const Json& reward) { return reward.contains("url"); });
}

void RewardProbe::score(const ProbeText& text) {
    Json request = Json::object();
    if (const std::string columns = text.columns.trimmed().toStdString(); !columns.empty()) {
        if (const std::string flaw = flaw_in_object(columns); !flaw.empty())
            return fail("Columns: " + qt(flaw) + R"( Write them as in {"answer": "12"}.)");
        request = Json::parse(columns);
    }
    request["prompt"] = prompt_or_chat(text.prompt);
    request["response"] = text.response.toStdString();
    waiting_ = QByteArray::fromStdString(to_line(request));
    if (scorer_call_ == nullptr) {
        state_ = State::Loading;
        launch();
    } else {
        if (state_ != State::Loading) state_ = State::Scoring;
        send_next();
    }
    emit changed();
}

void RewardProbe::launch() {
    scorer_call_ = std::make_unique<QObject>();
    const auto ended = [this](const BackendReply& reply) {
        // A text typed meanwhile may not have the fault that ended it.
        const QByteArray newer = asked_ ? waiting_ : QByteArray();
        rest();
        if (newer.isEmpty()) return fail(reply.reason());
        waiting_ = newer;
        state_ = State::Loading;
        launch();
        emit changed();
    };
    call_with_document(draft_.host(), scorer_call_.get(), {"score"}, draft_.first_run(), {}, ended,
                       [this](QProcess& process) {
                           connect(&process, &QProcess::started, scorer_call_.get(), [this, &process] {
                               scorer_ = &process;
                               send_next();
                           });
                           connect(&process, &QProcess::readyReadStandardOutput, scorer_call_.get(),
                                   [this, &process] {
                                       while (process.canReadLine()) take_line(process.readLine());
                                   });
                       });
}

void RewardProbe::send_next() {
    if (scorer_ == nullptr || asked_ || waiting_.isEmpty()) return;
    scorer_->write(std::exchange(waiting_, {}));
    asked_ = true;
}

void RewardProbe::take_line(const QByteArray& line) {
    const Json answer = parse_reply(QString::fromUtf8(line));
    if (!part_at(answer, "rewards").is_object()) return;
    asked_ = false;
    total_ = number_at<double>(answer, "reward");
    cut_ = answer.contains("cut");
    rewards_.clear();
    for (const Json& reward : part_at(draft_.resolved().document, "rewards")) {
        const auto name = reward.at("name").get<std::string>();
        rewards_.push_back({qt(name), number_at<double>(answer.at("rewards"), name),
                            number_at<double>(reward, "weight").value_or(1)});
        for (const auto& [column, value] : part_at(answer, "columns").items()) {
            if (!column.starts_with(name + '/')) continue;
            rewards_.back().fields << qt(column.substr(name.size() + 1)) + ": " +
                                          in_brief(qt(value.is_string() ? value.get<std::string>()
                                                                        : to_line(value)));
        }
    }
    if (state_ != State::Failed) state_ = waiting_.isEmpty() ? State::Scored : State::Scoring;
    send_next();
    emit changed();
}

void RewardProbe::fail(const QString& why) {
    state_ = State::Failed;
    failure_ = why;
    rewards_.clear();
    emit changed();
}

void RewardProbe::rest() {
    scorer_call_.reset();
    scorer_.clear();
    waiting_.clear();
    asked_ = false;
    if (state_ == State::Loading || state_ == State::Scoring) state_ = State::Idle;
    emit changed();
}

void RewardProbe::read_first_row() {
    const Json& data = part_at(draft_.resolved().document, "data");
    const Json& train = part_at(data, "train");
    const Json first = train.is_array() && !train.empty() ? train[0] : train;
    if (std::exchange(data_read_, data) == data || !first.is_string()) return;
    QStringList arguments{"data", qt(first.get<std::string>())};
    for (const auto& [name, value] : data.items()) {
        if (name != "train" && name != "eval" && !value.is_null())
            arguments << "--set"
                      << "data." + qt(name) + '=' + qt(to_line(value)).trimmed();
    }
    const auto take_row = [this, draws = part_at(data, "draw")](QProcess& process) {
        if (!process.canReadLine()) return;
        Json row = parse_reply(QString::fromUtf8(process.readLine()));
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
                    [take_row, &process] { take_row(process); });
        });
}

}  // namespace reins::app
