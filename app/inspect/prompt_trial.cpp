#include "app/inspect/prompt_trial.h"

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/backend/reply_fields.h"
#include "app/editor/field_text.h"
#include "app/editor/prompt_or_chat.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

TrialAnswer to_trial_answer(const QByteArray& line) {
    const Json reply = Json::parse(line.toStdString());
    TrialAnswer answer{.step = reply.at("step").get<int>()};
    for (const size_t side : {0, 1}) {
        const Json& first = reply.at(side == 0 ? "policy" : "reference");
        for (const Json* pass : {&first, &part_at(first, "second_pass")}) {
            if (pass->is_null()) continue;
            answer.passes.at(side).push_back(
                {text_at(*pass, "prompt"), text_at(*pass, "response"), text_at(*pass, "finish"),
                 number_from_json(part_at(*pass, "kl")),
                 to_token_figures(part_at(*pass, "tokens"), part_at(*pass, "token_texts"))});
        }
    }
    return answer;
}

}  // namespace

PromptTrial::PromptTrial(const AttachedRun& run, QObject* parent) : QObject(parent), run_(run) {}

void PromptTrial::ask(const TrialQuestion& question) {
    if (is_busy()) return;
    Json request = Json::object();
    if (const std::string columns = question.columns.trimmed().toStdString(); !columns.empty()) {
        if (const std::string flaw = flaw_in_object(columns); !flaw.empty())
            return enter(State::Failed, "Columns: " + qt(flaw) + R"( Write them as in {"topic": "films"}.)");
        request = Json::parse(columns);
    }
    Json prompt = prompt_or_chat(question.prompt);
    if (question.as_message && prompt.is_string())
        prompt = Json::array({{{"role", "user"}, {"content", prompt}}});
    request["prompt"] = std::move(prompt);
    const QByteArray line = QByteArray::fromStdString(to_line(request));
    const QStringList arguments{"generate", run_.folder(),
                                "--step",   QString::number(question.step),
                                "--device", question.on_gpu ? "cuda" : "cpu"};
    const bool is_loaded = std::exchange(arguments_, arguments) == arguments && process_ != nullptr;
    enter(is_loaded ? State::Generating : State::Loading);
    if (!is_loaded) return launch(line);
    process_->write(line);
}

void PromptTrial::launch(const QByteArray& request) {
    process_.clear();
    call_ = std::make_unique<QObject>();
    const auto ended = [this](const BackendReply& reply) {
        process_.clear();
        if (is_busy()) enter(State::Failed, reply.reason());
    };
    new BackendCall(run_.host(), call_.get(), arguments_, ended, [&](QProcess& process) {
        connect(&process, &QProcess::started, call_.get(), [this, &process, request] {
            process_ = &process;
            process.write(request);
        });
        connect(&process, &QProcess::readyReadStandardOutput, call_.get(), [this, &process] {
            while (process.canReadLine()) take_line(process.readLine());
        });
    });
}

void PromptTrial::take_line(const QByteArray& line) {
    in_background(
        call_.get(), [line] { return to_trial_answer(line); },
        [this](const TrialAnswer& answer) {
            enter(State::Idle);
            emit answered(answer);
        },
        [this](const QString& why) {
            enter(State::Failed, "The answer of `reins generate` cannot be read. " + why);
        });
}

void PromptTrial::stop() {
    call_.reset();
    process_.clear();
    enter(State::Idle);
}

void PromptTrial::enter(State state, const QString& failure) {
    state_ = state;
    failure_ = failure;
    emit changed();
}

}  // namespace reins::app
