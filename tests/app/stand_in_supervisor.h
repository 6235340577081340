// Plays the supervisor on a written run's socket, in the literal wire format. It ignores "streams", as older
// supervisors do.
#pragma once

#include <QLocalServer>
#include <QLocalSocket>
#include <QTest>
#include <algorithm>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"

namespace reins::test {

class StandInSupervisor {
public:
    StandInSupervisor(const PrivateHome& home, WrittenRun& run) {
        server_.listen(home.path("socket"));
        run.status.socket = server_.fullServerName().toStdString();
        run.publish(RunState::Running);
    }

    // Accepts the next subscriber to the metrics, and returns its offset in them, or -1 if none comes. Every
    // client is greeted, since the samples' client may connect first and ask for nothing.
    int64_t accept_subscriber() {
        const auto has_request = [&] {
            while (QLocalSocket* client = server_.nextPendingConnection()) {
                client_ = client;
                send({{"type", "hello"}, {"protocol", 1}, {"run", ""}, {"pid", 1}});
                greeted_ << client;
            }
            return std::ranges::any_of(greeted_, &QLocalSocket::canReadLine);
        };
        while (QTest::qWaitFor(has_request, kTimeoutMs)) {
            client_ = *std::ranges::find_if(greeted_, &QLocalSocket::canReadLine);
            greeted_.removeOne(client_);
            const Json request = next_request();
            if (!request.is_object() || request.at("streams").at(0) != Json("metrics")) continue;
            send({{"type", "reply"}, {"ok", true}, {"error", nullptr}});
            return offset_ = request.at("from").at("metrics").get<int64_t>();
        }
        return -1;
    }

    Json next_request() {
        const auto has_arrived = [&] { return client_->canReadLine() || !client_->isValid(); };
        if (!QTest::qWaitFor(has_arrived, kTimeoutMs)) return {};
        return Json::parse(client_->readLine().toStdString(), nullptr, false);
    }

    void send(const Json& message) { client_->write(to_line(message).c_str()); }

    // Pushes the line that WrittenRun::add_step() would write, without writing it.
    void push_step(int step, double reward) {
        const Json record = {{"step", step}, {"reward/mean", reward}};
        const int64_t offset = std::exchange(offset_, offset_ + std::ssize(to_line(record)));
        send({{"type", "record"},
              {"stream", "metrics"},
              {"offset", offset},
              {"next", offset_},
              {"record", record}});
    }

    void disconnect() { client_->disconnectFromServer(); }

private:
    QLocalServer server_;
    QList<QLocalSocket*> greeted_;  // those that have not sent a request yet
    QLocalSocket* client_ = nullptr;
    int64_t offset_ = 0;
};

}  // namespace reins::test
