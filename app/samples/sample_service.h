// The client of one `reins samples RUN --serve` process, which answers queries about a run's samples in JSON
// Lines.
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

// The process starts with the first request. If it exits, it is restarted and the pending requests are
// resent.
class SampleService : public QObject {
    Q_OBJECT

public:
    using RequestId = int64_t;

    SampleService(Host host, QString folder);
    ~SampleService() override;

    // `parse` turns the reply into a value, off the UI thread. Then `done` gets that value, or `failed` the
    // reason, unless `context` is gone or the request was superseded. Neither is called before this returns.
    template <typename Parse, typename Done>
    requires std::is_invocable_v<Done, std::invoke_result_t<Parse, const Json&>> RequestId
    query(QObject* context, Json request, Parse parse, Done done, OnFailure failed) {
        Reader read = [parse = std::move(parse), done = std::move(done)](const Json& reply) -> Delivery {
            return [done, value = parse(reply)]() mutable { done(std::move(value)); };
        };
        return enqueue(context, std::move(request), std::move(read), std::move(failed));
    }
    // The same without `parse`, for small replies.
    RequestId query(QObject* context, Json request, std::function<void(const Json&)> done,
                    OnFailure failed = {});
    // The request's callbacks will not be called. Harmless for a completed request, or for 0.
    void cancel(RequestId id);

    // As of the latest notice.
    const SampleSummary& summary() const { return summary_; }
    // Why the process keeps exiting. Empty while it works.
    const QString& failure() const { return failure_; }
    // Restarts an exited process now, skipping the backoff. For an unusable host this is the only way to
    // restart it.
    void retry();

signals:
    void samples_added();
    // Earlier replies may be invalid, because samples were rolled back or the process restarted. Query again.
    void rewound();
    // summary() or failure() changed.
    void summary_changed();

private:
    using Delivery = std::function<void()>;
    using Reader = std::function<Delivery(const Json&)>;

    struct PendingRequest {
        QPointer<QObject> context;
        QByteArray line;
        std::shared_ptr<const Reader> read;
        OnFailure failed;
    };
    struct Message;

    RequestId enqueue(QObject* context, Json request, Reader read, OnFailure failed);
    void launch();
    void read_lines();
    void on_message(Message& message);
    void on_notice(SampleSummary summary, bool is_rewind);
    void on_exit(const BackendReply& reply);
    void fail_pending_requests();

    Host host_;
    QString folder_;
    std::unique_ptr<QObject> call_;  // destroying it kills the process
    QPointer<QProcess> process_;     // once it has started
    QTimer relaunch_;
    std::map<RequestId, PendingRequest> pending_;
    RequestId last_id_ = 0;
    bool parsing_ = false;
    int launches_ = 0;
    int consecutive_exits_ = 0;  // with no reply in between
    bool interrupted_ = false;
    bool ended_ = false;
    SampleSummary summary_;
    QString failure_;
};

}  // namespace reins::app
