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
#include "schema/replies/sample_requests.h"

class QProcess;

namespace reins::app {

struct BackendReply;

// A `parse` for SampleService::query() that delivers the reply itself.
inline constexpr auto kWholeReply = [](auto reply) { return reply; };

// The process starts with the first request. If it exits, it is restarted and the pending requests are
// resent.
class SampleService : public QObject {
    Q_OBJECT

public:
    using RequestId = int64_t;

    SampleService(Host host, QString folder);
    ~SampleService() override;

    struct QueryOptions {
        bool waits_for_index;
        std::string channel;  // a new request on a channel cancels the service's work on the previous one
    };

    // `request` is one of the types in sample_requests.h. `parse` turns its reply into a value, off the UI
    // thread. Then `done` gets that value, or `failed` the reason, unless `context` is gone or the request
    // was superseded. Neither is called before this returns.
    template <typename Request, typename Parse, typename Done>
    RequestId query(QObject* context, const Request& request, Parse parse, Done done, const OnFailure& failed,
                    const QueryOptions& options = {}) {
        Reader read = [parse = std::move(parse), done = std::move(done)](const Json& reply) -> Delivery {
            return [done, value = parse(reply.get<typename Request::Reply>())]() mutable {
                done(std::move(value));
            };
        };
        return enqueue(context, request, options, std::move(read), failed);
    }
    // The request's callbacks will not be called. Harmless for a completed request, or for 0.
    void cancel(RequestId id);

    bool has_summary() const { return has_summary_; }
    // As of the latest notice.
    const index::SampleFacts& summary() const { return summary_; }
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

    RequestId enqueue(QObject* context, Json request, const QueryOptions& options, Reader read,
                      OnFailure failed);
    void launch();
    void read_lines();
    void on_message(Message& message);
    void on_notice(index::SampleFacts summary, bool is_rewind);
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
    index::SampleFacts summary_{.indexing = true};
    bool has_summary_ = false;
    QString failure_;
};

}  // namespace reins::app
