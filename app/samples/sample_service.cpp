#include "app/samples/sample_service.h"

#include <algorithm>
#include <vector>

#include "app/backend/backend_call.h"
#include "app/backend/reply_fields.h"
#include "base/json/json_limits.h"

namespace reins::app {
namespace {

constexpr int kEndsBeforeFailure = 3;
constexpr int kFirstRelaunchMs = 200;
constexpr int kLongestRelaunchMs = 10000;

}  // namespace

// One line of the service's, read.
struct SampleService::Answer {
    Ticket ticket = 0;
    Delivery deliver;
    QString error;
    std::optional<SampleSummary> notice;
    bool taken_back = false;

    static Answer read(const QByteArray& line,
                       const std::map<Ticket, std::shared_ptr<const Reader>>& readers) {
        const Json reply = json_or_discarded(line.toStdString());
        Answer answer{.ticket = number_at(reply, "id").value_or(0), .error = text_at(reply, "error")};
        try {
            if (reply.contains("notice")) {
                answer.notice = to_summary(reply.at("facts"));
                answer.taken_back = text_at(reply, "notice") == "rewound";
            } else if (readers.contains(answer.ticket) && answer.error.isEmpty() &&
                       !reply.contains("superseded")) {
                answer.deliver = (*readers.at(answer.ticket))(reply);
            }
        } catch (const std::exception& error) {
            answer.error = QString(
                               "The answer of `reins samples` cannot be read (%1). Use one version of Reins "
                               "for the window and for the run's machine.")
                               .arg(error.what());
        }
        return answer;
    }
};

SampleService::SampleService(Host host, QString folder) : host_(std::move(host)), folder_(std::move(folder)) {
    relaunch_.setSingleShot(true);
    connect(&relaunch_, &QTimer::timeout, this, &SampleService::launch);
}

SampleService::~SampleService() = default;

SampleService::Ticket SampleService::ask(QObject* context, Json request,
                                         std::function<void(const Json&)> done, OnFailure failed) {
    return ask(
        context, std::move(request), [](const Json& reply) { return std::make_shared<const Json>(reply); },
        [done = std::move(done)](const std::shared_ptr<const Json>& reply) { done(*reply); },
        std::move(failed));
}

SampleService::Ticket SampleService::enqueue(QObject* context, Json request, Reader read, OnFailure failed) {
    request["id"] = ++last_ticket_;
    const QByteArray line = QByteArray::fromStdString(to_line(request));
    open_[last_ticket_] = {context, line, std::make_shared<const Reader>(std::move(read)), std::move(failed)};
    if (process_ != nullptr) process_->write(line);
    if (launches_ == 0 && !relaunch_.isActive()) relaunch_.start(0);
    if (ended_ && !relaunch_.isActive()) QTimer::singleShot(0, this, &SampleService::fail_open_questions);
    return last_ticket_;
}

void SampleService::forget(Ticket ticket) {
    open_.erase(ticket);
}

void SampleService::retry() {
    if (ended_) relaunch_.start(0);
}

void SampleService::launch() {
    ++launches_;
    ended_ = false;
    call_ = std::make_unique<QObject>();
    new BackendCall(
        host_, call_.get(), {"samples", folder_, "--serve"},
        [this](const BackendReply& reply) { take_end(reply); },
        [this](QProcess& process) {
            connect(&process, &QProcess::started, call_.get(), [this, &process] {
                process_ = &process;
                for (const auto& [ticket, question] : open_) process.write(question.line);
            });
            connect(&process, &QProcess::readyReadStandardOutput, call_.get(), [this] { take_lines(); });
        });
}

// One batch at a time, so that answers and notices keep their order.
void SampleService::take_lines() {
    if (parsing_ || process_ == nullptr || !process_->canReadLine()) return;
    QByteArrayList lines;
    while (process_->canReadLine()) lines << process_->readLine();
    std::map<Ticket, std::shared_ptr<const Reader>> readers;
    for (const auto& [ticket, question] : open_) readers[ticket] = question.read;
    parsing_ = true;
    in_background(
        this,
        [lines = std::move(lines), readers = std::move(readers)] {
            auto answers = std::make_shared<std::vector<Answer>>();
            for (const QByteArray& line : lines) answers->push_back(Answer::read(line, readers));
            return answers;
        },
        [this, launch = launches_](const std::shared_ptr<std::vector<Answer>>& answers) {
            const QPointer<SampleService> alive(this);
            for (Answer& answer : *answers) {
                // What an ended process left open goes to the next one.
                if (launch == launches_ && process_ != nullptr) take(answer);
                if (alive == nullptr) return;
            }
            parsing_ = false;
            take_lines();
        });
}

void SampleService::take(Answer& answer) {
    if (answer.notice) return take_notice(std::move(*answer.notice), answer.taken_back);
    const auto entry = open_.extract(answer.ticket);
    if (entry.empty()) return;
    ends_in_a_row_ = 0;
    const Question& question = entry.mapped();
    if (question.context == nullptr) return;
    if (answer.deliver) answer.deliver();
    if (!answer.error.isEmpty() && question.failed) question.failed(answer.error);
}

void SampleService::take_notice(SampleSummary summary, bool taken_back) {
    const bool is_void = std::exchange(interrupted_, false) || taken_back;
    const bool has_more = summary_.is_known && summary.samples != summary_.samples;
    summary_ = std::move(summary);
    failure_.clear();
    emit progressed();
    if (is_void) {
        emit rewound();
    } else if (has_more) {
        emit grew();
    }
}

void SampleService::take_end(const BackendReply& reply) {
    process_.clear();
    interrupted_ = ended_ = true;
    if (!reply.is_shut_out()) {
        relaunch_.start(std::min(kLongestRelaunchMs, kFirstRelaunchMs << std::min(ends_in_a_row_, 8)));
        if (++ends_in_a_row_ < kEndsBeforeFailure) return;
    }
    failure_ = reply.errors.isEmpty() ? "`reins samples --serve` ends at once. Try it in a terminal."
                                      : reply.reason();
    emit progressed();
    fail_open_questions();
}

void SampleService::fail_open_questions() {
    const QString why = failure_;
    if (why.isEmpty()) return;
    for (const auto& [ticket, question] : std::exchange(open_, {})) {
        if (question.context != nullptr && question.failed) question.failed(why);
    }
}

}  // namespace reins::app
