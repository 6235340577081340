// The window's line to a run's samples: one `reins samples RUN --serve`, which it asks in JSON Lines.
#pragma once

#include <QPointer>
#include <QTimer>
#include <functional>
#include <map>
#include <memory>

#include "app/backend/background.h"
#include "app/backend/host.h"
#include "app/samples/sample_summary.h"
#include "base/json/json.h"

class QProcess;

namespace reins::app {

struct BackendReply;

// The process starts with the first question. If it ends, another is started and gets the open questions.
class SampleService : public QObject {
    Q_OBJECT

public:
    using Ticket = int64_t;

    SampleService(Host host, QString folder);
    ~SampleService() override;

    // `parse` turns the reply into a value, off the UI thread. Then `done` gets that value, or `failed` the
    // reason, unless `context` is gone or the question was superseded. Neither is called before this returns.
    template <typename Parse, typename Done>
    requires std::is_invocable_v<Done, std::invoke_result_t<Parse, const Json&>> Ticket
    ask(QObject* context, Json request, Parse parse, Done done, OnFailure failed) {
        Reader read = [parse = std::move(parse), done = std::move(done)](const Json& reply) -> Delivery {
            return [done, value = parse(reply)]() mutable { done(std::move(value)); };
        };
        return enqueue(context, std::move(request), std::move(read), std::move(failed));
    }
    // The same, for a small reply that is taken as it is.
    Ticket ask(QObject* context, Json request, std::function<void(const Json&)> done, OnFailure failed = {});
    // Its callbacks will not be called. Harmless for a ticket that is answered, or 0.
    void forget(Ticket ticket);

    // As of the latest notice.
    const SampleSummary& summary() const { return summary_; }
    // Why the process does not stay up. Empty while it does.
    const QString& failure() const { return failure_; }
    // Starts it now if it has ended, rather than after a wait or, with a host that shuts it out, never.
    void retry();

signals:
    // There are more samples.
    void grew();
    // Earlier answers may be void: samples were taken back, or the process is a new one. Ask again.
    void rewound();
    // summary() or failure() is another.
    void progressed();

private:
    using Delivery = std::function<void()>;
    using Reader = std::function<Delivery(const Json&)>;

    struct Question {
        QPointer<QObject> context;
        QByteArray line;
        std::shared_ptr<const Reader> read;
        OnFailure failed;
    };
    struct Answer;

    Ticket enqueue(QObject* context, Json request, Reader read, OnFailure failed);
    void launch();
    void take_lines();
    void take(Answer& answer);
    void take_notice(SampleSummary summary, bool taken_back);
    void take_end(const BackendReply& reply);
    void fail_open_questions();

    Host host_;
    QString folder_;
    std::unique_ptr<QObject> call_;  // the process ends with it
    QPointer<QProcess> process_;     // once it has started
    QTimer relaunch_;
    std::map<Ticket, Question> open_;
    Ticket last_ticket_ = 0;
    bool parsing_ = false;
    int launches_ = 0;
    int ends_in_a_row_ = 0;  // with no answer between them
    bool interrupted_ = false;
    bool ended_ = false;
    SampleSummary summary_;
    QString failure_;
};

}  // namespace reins::app
