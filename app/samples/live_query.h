// A query to the sample service that repeats as the run grows, throttled so that it does not slow training.
#pragma once

#include <QElapsedTimer>
#include <QTimer>

#include "app/samples/sample_service.h"

namespace reins::app {

class LiveQuery : public QObject {
    Q_OBJECT

public:
    // The wait between a reply and the next request is at least `min_interval_ms`, and at least `factor`
    // times the last request's latency.
    struct Throttle {
        int min_interval_ms = 250;
        int factor = 5;
    };

    LiveQuery(SampleService& service, Throttle throttle);

    // Replaces the query and sends it immediately, unless paused. `request()` builds the request each time.
    // `parse` and `done` are as for SampleService::query().
    template <typename Request, typename Parse, typename Done>
    void set_query(Request request, Parse parse, Done done) {
        send_ = [this, request, parse, done] {
            return service_.query(
                this, request(), parse,
                [this, done](auto value) {
                    finish({});
                    done(std::move(value));
                },
                [this](const QString& why) {
                    finish(why);
                    emit failed();
                },
                {.channel = channel()});
        };
        restart();
    }
    // Cancels the request in flight and sends a new one immediately, unless paused.
    void restart();
    // Sends the query again as soon as the throttle allows.
    void schedule();
    void clear();
    // A request that becomes due while paused is sent when the pause ends.
    void set_paused(bool paused);
    void set_throttle(Throttle throttle);

    // Why the latest request failed. Empty if it succeeded.
    const QString& failure() const { return failure_; }

signals:
    void failed();

private:
    std::string channel() const;
    void finish(const QString& failure);
    void start_cooldown();
    void send_if_due();

    SampleService& service_;
    Throttle throttle_;
    std::function<SampleService::RequestId()> send_;
    SampleService::RequestId request_id_ = 0;
    QElapsedTimer clock_;  // time since the request; after the reply, time since the reply
    int64_t latency_ms_ = 0;
    QTimer cooldown_timer_;
    bool due_ = false;
    bool paused_ = false;
    QString failure_;
};

}  // namespace reins::app
