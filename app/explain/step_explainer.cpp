#include "app/explain/step_explainer.h"

#include <algorithm>
#include <cmath>

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/widgets/formatting.h"
#include "schema/records/status.h"

namespace reins::app {

StepExplainer::StepExplainer(Host host, QString folder, QObject* parent)
    : QObject(parent), host_(std::move(host)), folder_(std::move(folder)) {}

QStringList StepExplainer::arguments(const QString& flag) const {
    return {"explain", folder_, "--step", QString::number(plan_.step), flag};
}

void StepExplainer::set_state(State state, const QString& error) {
    state_ = state;
    error_ = error;
    if (state != State::Explained) explanation_.reset();
    emit changed();
}

void StepExplainer::plan(int step) {
    plan_ = {.step = step};
    call_context_ = std::make_unique<QObject>();
    new BackendCall(host_, call_context_.get(), arguments("--plan"), [this](const BackendReply& reply) {
        const std::optional<ExplainPlan> planned = reply.read<ExplainPlan>();
        if (reply.status != 0 || !planned)
            return set_state(State::Refused, reply.status != 0 ? reply.reason() : reply.why_unreadable());
        plan_ = *planned;
        plan_.kept ? start() : set_state(State::Ready);
    });
    set_state(State::Planning);
}

void StepExplainer::start() {
    replayed_ = 0;
    // The explanation, which is the last line, stays in the process's buffer for the reply.
    const auto read_progress = [this](QProcess& process) {
        process.setStandardInputFile(QProcess::nullDevice());
        connect(&process, &QProcess::readyReadStandardOutput, call_context_.get(), [this, &process] {
            const QByteArray prefix = R"({"progress")";
            while (process.peek(prefix.size()) == prefix && process.canReadLine()) {
                const auto progress = parse_reply<ExplainProgress>(process.readLine().toStdString());
                if (progress) replayed_ = progress->replayed;
                emit changed();
            }
        });
    };
    new BackendCall(
        host_, call_context_.get(), arguments("--json"),
        [this](const BackendReply& reply) {
            reply.status == 0 ? parse(reply.output) : set_state(State::Failed, reply.reason());
        },
        read_progress);
    set_state(State::Replaying);
}

void StepExplainer::cancel() {
    call_context_ = std::make_unique<QObject>();
    set_state(State::Ready);
}

void StepExplainer::parse(const QString& output) {
    in_background(
        call_context_.get(),
        [output] {
            std::optional<Explanation> read =
                parse_reply<Explanation>(output.section('\n', -1).toStdString());
            if (!read) return std::shared_ptr<const Explanation>();
            std::ranges::stable_sort(read->samples, std::ranges::greater(),
                                     [](const ExplainedSample& sample) {
                                         return std::pair(sample.in_first_update, sample.gradient_share);
                                     });
            return std::make_shared<const Explanation>(std::move(*read));
        },
        [this](std::shared_ptr<const Explanation> explanation) {
            if (!explanation) return set_state(State::Failed, BackendReply{.status = 0}.why_unreadable());
            explanation_ = std::move(explanation);
            set_state(State::Explained);
        });
}

QString describe_plan(const ExplainPlan& plan) {
    return QString("Replays %1 from %2, which takes about %3.")
        .arg(plan.steps > 1 ? QString("steps %1 to %2").arg(plan.step - plan.steps + 1).arg(plan.step)
                            : QString("step %1").arg(plan.step),
             plan.checkpoint ? QString("the checkpoint of step %1").arg(*plan.checkpoint)
                             : QString("the starting model"),
             qt(format_duration(std::max(1.0, std::ceil(plan.seconds)))));
}

QString format_share(double share) {
    if (!std::isfinite(share)) return format_number(share);
    const double tenths = std::round(share * 1000);
    return (tenths < 0 ? "−" : "") + QString::number(std::abs(tenths) / 10, 'f', 1) + '%';
}

}  // namespace reins::app
