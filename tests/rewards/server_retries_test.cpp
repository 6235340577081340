// Concurrency, retries and rate limits, against servers that are slow, fail and recover.
#include <QDateTime>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "schema/ranks/heartbeat.h"
#include "tests/rewards/local_server.h"
#include "tests/rewards/scoring.h"
#include "tests/rewards/server_rewards.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::chrono_literals;

namespace {

bool carries(const Request& request, const char* text) {
    const Json& queries = request.body.at("query");
    return std::find(queries.begin(), queries.end(), text) != queries.end();
}

}  // namespace

class ServerRetriesTest : public QObject {
    Q_OBJECT

private slots:
    void a_rank_uses_its_part_of_the_concurrency_limit() {
        LocalServer server([](const Request& request, Response& response) {
            std::this_thread::sleep_for(request.number == 0 ? 600ms : 300ms);
            serve_lengths(request, response);
        });
        RewardSet set =
            reward_set(http(server.url(), {{"batch", 2}, {"concurrency", 7}}), {.rank = 1, .ranks = 2});
        QCOMPARE(totals(set.score(samples({"a", "bb", "ccc", "", "a", "bb", "ccc", "", "eeeee"}))),
                 "1 2 3 0 1 2 3 0 5");
        QCOMPARE(server.requests().size(), size_t{5});
        QCOMPARE(server.peak_concurrency(), 3);
    }

    void a_server_that_is_slow_then_fails_then_recovers_costs_no_score() {
        LocalServer server([](const Request& request, Response& response) {
            if (request.number == 0) std::this_thread::sleep_for(1500ms);
            serve_lengths(request, response);
            if (request.number == 1 || request.number == 2) response.status = request.number == 1 ? 500 : 503;
        });
        QCOMPARE(totals(reward_set(http(server.url(), {{"timeout_seconds", 1}})).score(samples({"abc"}))),
                 "3");
        const std::vector<Request> requests = server.requests();
        QCOMPARE(requests.size(), size_t{4});
        QVERIFY(requests[2].time - requests[1].time >= 1);
        QVERIFY(requests[3].time - requests[2].time >= 2);
    }

    void a_server_that_restarts_is_waited_for() {
        std::optional<LocalServer> server(std::in_place, serve_lengths);
        RewardSet set = reward_set(http(server->url(), {{"batch", 1}}));
        const int port = server->port();
        server.reset();
        const std::jthread restart([&] {
            std::this_thread::sleep_for(1s);
            server.emplace(serve_lengths, port);
        });
        QCOMPARE(totals(set.score(many_samples(100))), QString("1 ").repeated(100).trimmed());
    }

    void retry_after_delays_every_request_and_is_not_a_stall() {
        for (const bool as_date : {false, true}) {
            LocalServer server([&](const Request& request, Response& response) {
                if (request.number > 0) return serve_lengths(request, response);
                const QString date =
                    QDateTime::currentDateTimeUtc().addSecs(3).toString("ddd, dd MMM yyyy hh:mm:ss");
                response.status = 429;
                response.set_header("Retry-After", as_date ? date.toStdString() + " GMT" : "2");
            });
            const auto ticks = heartbeat::read().progress;
            QCOMPARE(totals(reward_set(http(server.url(), {{"batch", 1}, {"concurrency", 1}}))
                                .score(many_samples(2))),
                     "1 1");
            QVERIFY(server.requests().at(1).time - server.requests().at(0).time >= 2);
            QVERIFY(heartbeat::read().progress - ticks >= 8);
        }
    }

    void one_bad_sample_does_not_cost_its_batch() {
        LocalServer server([](const Request& request, Response& response) {
            if (carries(request, "slow")) std::this_thread::sleep_for(1500ms);
            serve_lengths(request, response);
            if (carries(request, "long")) response.status = 413;
            if (carries(request, "bug")) response.status = 500;
        });
        const std::vector<Scores> scores =
            reward_set(http(server.url(), {{"batch", 3}, {"timeout_seconds", 1}, {"retries", 1}}))
                .score(samples({"a", "long", "bb", "a", "slow", "bb", "a", "bug", "bb"}));
        QCOMPARE(totals(scores), "1 nan 2 1 nan 2 1 nan 2");
        VERIFY_CONTAINS(scores[1].failures[0], "answered 413");
        VERIFY_CONTAINS(scores[4].failures[0], "no reply came within 1 s on the last of 2 tries");
        VERIFY_CONTAINS(scores[7].failures[0], "answered 500");
    }

    void a_server_that_hangs_is_given_up_on_until_the_next_step() {
        std::atomic<bool> hangs = true;
        LocalServer server([&](const Request& request, Response& response) {
            if (hangs) std::this_thread::sleep_for(600ms);
            serve_lengths(request, response);
        });
        RewardSet set =
            reward_set(http(server.url(), {{"batch", 1}, {"timeout_seconds", 0.5}, {"retries", 2}}));
        const auto start = std::chrono::steady_clock::now();
        const std::vector<Scores> scores = set.score(many_samples(1000));
        QVERIFY(seconds_since(start) < 15);  // all their tries would take 187 s
        QCOMPARE(totals(scores), QString("nan ").repeated(1000).trimmed());
        VERIFY_CONTAINS(scores.back().failures[0],
                        "requests in a row had failed, the last because no reply came");
        hangs = false;
        QCOMPARE(totals(set.score(many_samples(2))), "1 1");
    }

    void the_rate_limit_is_shared_among_ranks_and_spans_steps() {
        LocalServer server(serve_echo_judge);
        RewardSet set =
            reward_set(judge(server.url(""), {{"requests_per_minute", 600}}), {.rank = 1, .ranks = 3});
        set.score(samples({"1", "2"}));
        set.score(samples({"3", "4"}));
        // The request slots are 0.1 s apart, and this rank has the second of every three.
        const std::vector<Request> requests = server.requests();
        QCOMPARE(requests.size(), size_t{4});
        for (const Request& one : requests) QVERIFY(one.time >= 0.1 + 0.3 * one.number);
    }
};

REINS_TEST_SUITE(ServerRetriesTest)
#include "server_retries_test.moc"
