#include "app/inspect/rescoring.h"

#include <QTimer>
#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/run/attached_run.h"
#include "app/samples/sample_service.h"
#include "app/widgets/formatting.h"
#include "base/counting.h"
#include "schema/replies/probe_replies.h"

namespace reins::app {

struct Rescoring::Tally {
    RescoreSummary summary;
    StepMeans before;
    StepMeans after;

    RescoreSummary add(const QByteArray& lines) {
        for (const QByteArray& line : lines.split('\n')) {
            if (!line.isEmpty()) add_sample(json_or_discarded(line.toStdString()).get<RescoredSample>());
        }
        std::vector<RewardChange>& largest_changes = summary.largest_changes;
        std::stable_sort(largest_changes.begin(), largest_changes.end(),
                         [](const RewardChange& a, const RewardChange& b) {
                             return std::abs(a.after - a.before) > std::abs(b.after - b.before);
                         });
        largest_changes.resize(std::min(largest_changes.size(), kMaxChanges));
        summary.before = before.line();
        summary.after = after.line();
        return summary;
    }

    void add_sample(const RescoredSample& sample) {
        const int step = sample.step;
        const auto old_reward =
            sample.old_reward.is_number() ? number_from_json(sample.old_reward) : std::nullopt;
        const std::optional<double>& reward = sample.reward;
        ++summary.samples;
        if (!reward) ++summary.unscored;
        before.add(step, old_reward);
        after.add(step, reward);
        if (!reward || !old_reward || *reward == *old_reward) return;
        ++summary.changed;
        summary.largest_changes.push_back({qt(sample.id), step, *old_reward, *reward});
    }
};

Rescoring::Rescoring(AttachedRun& run, QObject* parent) : QObject(parent), run_(run) {}

void Rescoring::start(const Json& rewards, const RescoreScope& scope) {
    call_ = std::make_unique<QObject>();
    tally_ = std::make_shared<Tally>();
    output_.clear();
    tallying_ = false;
    exit_error_.reset();
    planned_ = in_scope_ = 0;
    summary_ = {};
    failure_.clear();

    Json filter = {{"split", scope.is_eval ? "eval" : "train"}};
    if (scope.first_step) filter["step"]["min"] = *scope.first_step;
    if (scope.last_step) filter["step"]["max"] = *scope.last_step;
    const auto plan = [this, rewards, filter,
                       max_samples = scope.max_samples](const index::PageReply& reply) {
        in_scope_ = reply.total;
        if (in_scope_ == 0) return end("No stored samples match. Choose another split or step range.");
        // An odd stride, since first and second passes alternate.
        const int64_t stride = max_samples ? ceil_div(in_scope_, *max_samples) | 1 : 1;
        planned_ = ceil_div(in_scope_, stride);
        launch({"rescore", run_.folder(), "--filter", qt(to_line(filter)).trimmed(), "--every",
                QString::number(stride), "--limit", QString::number(planned_), "--set",
                "rewards=" + qt(to_line(rewards)).trimmed()});
        emit changed();
    };
    run_.sample_service().query(call_.get(), index::PageRequest{.filter = filter, .limit = 1}, kWholeReply,
                                plan, [this](const QString& why) { end(why); }, {.waits_for_index = true});
    emit changed();
}

void Rescoring::launch(const QStringList& arguments) {
    const auto ended = [this](const BackendReply& reply) {
        if (!reply.output.isEmpty() && reply.status == 0) output_ += reply.output.toUtf8() + '\n';
        exit_error_ = reply.status == 0 ? QString() : reply.reason();
        process_output();
    };
    new BackendCall(run_.host(), call_.get(), arguments, ended, [this](QProcess& process) {
        connect(&process, &QProcess::readyReadStandardOutput, call_.get(), [this, &process] {
            output_ += process.readAllStandardOutput();
            process_output();
        });
    });
}

void Rescoring::process_output() {
    constexpr int repaint_ms = 150;
    if (tallying_) return;
    const qsizetype complete_bytes = output_.lastIndexOf('\n') + 1;
    if (complete_bytes == 0) {
        if (exit_error_) end(*exit_error_);
        return;
    }
    tallying_ = true;
    in_background(
        call_.get(), [tally = tally_, lines = output_.left(complete_bytes)] { return tally->add(lines); },
        [this](RescoreSummary summary) {
            summary_ = std::move(summary);
            QTimer::singleShot(exit_error_ ? 0 : repaint_ms, call_.get(), [this] {
                tallying_ = false;
                process_output();
            });
            emit changed();
        },
        [this](const QString& why) { end("The output of `reins rescore` cannot be read. " + why); });
    output_.remove(0, complete_bytes);
}

void Rescoring::stop() {
    end({});
}

void Rescoring::end(const QString& failure) {
    failure_ = failure;
    call_.reset();
    emit changed();
}

}  // namespace reins::app
