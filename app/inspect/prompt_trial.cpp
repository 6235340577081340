#include "app/inspect/prompt_trial.h"

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/editor/field_text.h"
#include "app/editor/prompt_or_chat.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "schema/replies/probe_replies.h"
#include "schema/settings/settings.h"

namespace reins::app {
namespace {

std::vector<TrialResponse> to_trial_responses(const GeneratedResponse& generated) {
    const auto shown = [](const GeneratedTurn& turn) {
        return TrialResponse{
            qt(turn.prompt),
            qt(turn.response),
            qt(turn.finish),
            turn.kl,
            to_token_stats(turn.tokens, turn.token_texts),
            to_conversation(turns_from_record({{"turns", turn.turns}, {"turn_stats", turn.turn_stats}}),
                            turn.finish, qt(turn.failure)),
            turn.environment_reward};
    };
    std::vector<TrialResponse> passes{shown(generated.first_pass)};
    if (generated.second_pass) passes.push_back(shown(*generated.second_pass));
    return passes;
}

TrialResult to_trial_result(const QByteArray& line) {
    const auto reply = json_or_discarded(line.toStdString()).get<GenerateReply>();
    return {reply.step, {to_trial_responses(reply.policy), to_trial_responses(reply.reference)}};
}

}  // namespace

PromptTrial::PromptTrial(const AttachedRun& run, QObject* parent) : QObject(parent), run_(run) {}

void PromptTrial::generate(const TrialRequest& input) {
    if (is_busy()) return;
    Json request = Json::object();
    if (const std::string columns = input.columns.trimmed().toStdString(); !columns.empty()) {
        if (const std::string error = json_object_error(columns); !error.empty())
            return set_state(State::Failed,
                             "Columns: " + qt(error) + R"( Write them like {"topic": "films"}.)");
        request = Json::parse(columns);
    }
    bool is_number = false;
    const double temperature = input.temperature.toDouble(&is_number);
    if (!is_number || (temperature != 0 && !find_setting("generation.temperature")->accepts(temperature)))
        return set_state(State::Failed, "The temperature must be 0, or a number from 0.01 to 100.");
    const int max_tokens = input.max_tokens.toInt();
    if (max_tokens < 1) return set_state(State::Failed, "Max tokens must be an integer of at least 1.");
    request["sampling_params"] = {{"temperature", temperature}, {"max_new_tokens", max_tokens}};
    for (size_t turn = 1; turn < input.turns.size(); ++turn) {
        request["follow_ups"].push_back({{"response", input.turns[turn - 1].response.toStdString()},
                                         {"message", input.turns[turn].message.toStdString()}});
    }
    Json prompt = prompt_or_chat(input.turns.front().message);
    if (input.as_message && prompt.is_string())
        prompt = Json::array({{{"role", "user"}, {"content", prompt}}});
    request["prompt"] = std::move(prompt);
    const QByteArray line = QByteArray::fromStdString(to_line(request));
    const QStringList arguments{"generate", run_.folder(),
                                "--step",   QString::number(input.step),
                                "--device", input.on_gpu ? "cuda" : "cpu"};
    const bool is_loaded = std::exchange(arguments_, arguments) == arguments && process_ != nullptr;
    set_state(is_loaded ? State::Generating : State::Loading);
    if (!is_loaded) return launch(line);
    process_->write(line);
}

void PromptTrial::launch(const QByteArray& request) {
    process_.clear();
    call_ = std::make_unique<QObject>();
    const auto ended = [this](const BackendReply& reply) {
        process_.clear();
        if (is_busy()) set_state(State::Failed, reply.reason());
    };
    new BackendCall(run_.host(), call_.get(), arguments_, ended, [&](QProcess& process) {
        connect(&process, &QProcess::started, call_.get(), [this, &process, request] {
            process_ = &process;
            process.write(request);
        });
        connect(&process, &QProcess::readyReadStandardOutput, call_.get(), [this, &process] {
            while (process.canReadLine()) on_line(process.readLine());
        });
    });
}

void PromptTrial::on_line(const QByteArray& line) {
    in_background(
        call_.get(), [line] { return to_trial_result(line); },
        [this](const TrialResult& result) {
            set_state(State::Idle);
            emit generated(result);
        },
        [this](const QString& why) {
            set_state(State::Failed, "The output of `reins generate` cannot be read. " + why);
        });
}

void PromptTrial::stop() {
    call_.reset();
    process_.clear();
    set_state(State::Idle);
}

void PromptTrial::set_state(State state, const QString& failure) {
    state_ = state;
    failure_ = failure;
    emit changed();
}

}  // namespace reins::app
