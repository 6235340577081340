// A question to the sample service that is asked again as the run grows, at a pace that leaves it time to
// train.
#pragma once

#include <QElapsedTimer>
#include <QTimer>

#include "app/samples/sample_service.h"

namespace reins::app {

class StandingQuestion : public QObject {
    Q_OBJECT

public:
    // Between an answer and the next asking lie at least `least_ms`, and `factor` times what the answer took.
    struct Pace {
        int least_ms = 250;
        int factor = 5;
    };

    StandingQuestion(SampleService& service, Pace pace);

    // Replaces the question, and asks at once unless paused. `request()` gives its JSON each time; `parse`
    // and `done` are as for SampleService::ask.
    template <typename Request, typename Parse, typename Done>
    void pose(Request request, Parse parse, Done done) {
        ask_ = [this, request, parse, done] {
            return service_.ask(
                this, on_own_channel(request()), parse,
                [this, done](std::invoke_result_t<Parse, const Json&> value) {
                    settle({});
                    done(std::move(value));
                },
                [this](const QString& why) {
                    settle(why);
                    emit failed();
                });
        };
        ask_afresh();
    }
    // Drops an answer on its way, and asks at once unless paused.
    void ask_afresh();
    // Asks again when the pace allows.
    void ask_soon();
    void withdraw();
    // What falls due meanwhile is asked when the pause ends.
    void set_paused(bool paused);
    void set_pace(Pace pace);

    // Why the latest asking got no answer. Empty if it did.
    const QString& failure() const { return failure_; }

signals:
    void failed();

private:
    Json on_own_channel(Json request) const;
    void settle(const QString& failure);
    void rest();
    void ask_if_due();

    SampleService& service_;
    Pace pace_;
    std::function<SampleService::Ticket()> ask_;
    SampleService::Ticket ticket_ = 0;
    QElapsedTimer clock_;  // since the asking, and then since the answer
    int64_t took_ms_ = 0;
    QTimer resting_;
    bool due_ = false;
    bool paused_ = false;
    QString failure_;
};

}  // namespace reins::app
