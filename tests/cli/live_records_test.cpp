// A live run's records on their way from the supervisor's socket to `reins follow` and the sample index.
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <map>
#include <random>
#include <sstream>

#include "analysis/follow/followed_run.h"
#include "analysis/index/indexer.h"
#include "base/sockets/unix_socket.h"
#include "control/records/record_log.h"
#include "control/records/socket_server.h"
#include "tests/suite.h"

using namespace reins;

// The supervisor's side, which runs only when the test calls server.serve().
struct LiveRun {
    RuntimeFolder runtime;
    RunFolder folder{runtime.path()};
    Descriptor lock = folder.try_lock();
    Status status{.state = RunState::Running, .pid = ::getpid(), .socket = runtime.socket(), .started = 1};
    SocketServer server{runtime.socket(), folder, [](const std::string& /*command*/) { return "Not now."; }};
    RecordLog log{folder, [this](Stream stream, int64_t offset, std::string_view lines) {
                      server.push(stream, offset, lines);
                  }};

    LiveRun() {
        write_file_atomically(folder.config(), "{}");
        write_file_atomically(folder.manifest(), R"({"format": 1})");
        publish();
    }

    void publish() {
        write_file_atomically(folder.status(), to_pretty(to_json(status)));
        server.publish(status);
    }

    std::string file(Stream stream) const { return read_file(folder.stream(stream)); }
    void push_without_writing(Stream stream, const std::string& lines) {
        server.push(stream, std::ssize(file(stream)), lines);
    }
    void write_without_pushing(Stream stream, const std::string& lines) const {
        RecordLog(folder).append(stream, lines);
    }
};

// `reins follow`, and a client that keeps what it is sent.
struct Follower {
    LiveRun& run;
    std::stringstream out;
    FollowedRun followed;
    std::map<Stream, std::string> received;
    int rewinds = -1;  // not counting the first message
    std::vector<std::string> refusals;

    explicit Follower(LiveRun& live, const std::vector<Stream>& streams = {kStreams.begin(), kStreams.end()})
        : run(live), followed(1, {.run = live.folder.root(), .streams = streams}, out) {}

    void work(bool may_send_records = true) {
        followed.poll_now();
        followed.work(may_send_records);
        for (std::string line; std::getline(out, line);) {
            const follow::Message::Body body = follow::parse_message(line).value().body;
            if (const auto* records = std::get_if<follow::Records>(&body)) {
                std::string bytes(records->bytes, '\0');
                out.read(bytes.data(), records->bytes);
                QCOMPARE(records->offset, std::ssize(received[records->stream]));
                received[records->stream] += bytes;
            } else if (std::holds_alternative<follow::Rewound>(body)) {
                received.clear();
                ++rewinds;
            } else if (const auto* refused = std::get_if<follow::Refused>(&body)) {
                refusals.push_back(refused->text);
            }
        }
        out.clear();
    }

    bool run_until(const std::function<bool()>& done) {
        for (const QDeadlineTimer deadline(60000); !done() && !deadline.hasExpired();) {
            run.server.serve();
            work();
        }
        return done();
    }
    bool subscribe() {
        return run_until([&] { return followed.is_subscribed(); });
    }
    bool catch_up() {
        return run_until([&] {
            return std::ranges::all_of(kStreams,
                                       [&](Stream stream) { return received[stream] == run.file(stream); });
        });
    }
};

// Stands between the run and its client, and closes each connection after a random number of bytes.
class CuttingRelay {
public:
    CuttingRelay(LiveRun& run, std::mt19937& random)
        : target_(run.runtime.socket()),
          listener_(listen_on_unix(run.folder.file("relay"))),
          random_(random) {
        run.status.socket = run.folder.file("relay");
        run.publish();
    }

    void forward() {
        if (Descriptor next{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
            client_ = std::move(next);
            server_ = connect_unix(target_, false);
            bytes_left_ = 1 + random_() % 12000;
        }
        if (!client_) return;
        copy(client_, server_, kBlockBytes);
        const std::string sent =
            copy(server_, client_, std::min<size_t>(bytes_left_, 1 + random_() % kBlockBytes));
        bytes_left_ -= sent.size();
        if (bytes_left_ > 0) return;
        const bool has_records = sent.find(R"("type":"record")") != std::string::npos;
        cuts_within_records += has_records && !sent.ends_with('\n') ? 1 : 0;
        client_ = {};
        server_ = {};
    }

    int cuts_within_records = 0;

private:
    static constexpr size_t kBlockBytes = 4096;

    static std::string copy(const Descriptor& from, const Descriptor& to, size_t limit) {
        std::string bytes(limit, '\0');
        bytes.resize(std::max<ssize_t>(0, ::recv(from.get(), bytes.data(), limit, 0)));
        ::send(to.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        return bytes;
    }

    fs::path target_;
    Descriptor listener_;
    std::mt19937& random_;
    Descriptor client_;
    Descriptor server_;
    size_t bytes_left_ = 0;
};

// Parsing and printing would change its spacing and its number.
std::string numbered_line(int step, size_t padding = 0) {
    const std::string response = '"' + ("é" + std::string(padding, 'x')) + '"';
    return R"({"id": "s", "step": )" + std::to_string(step) + R"(, "kl": 1.50, "response": )" + response +
           "}\n";
}

class LiveRecordsTest : public QObject {
    Q_OBJECT

private slots:
    void history_comes_from_the_files_and_new_records_only_from_the_socket() {
        LiveRun run;
        for (const Stream stream : kStreams) run.log.append(stream, numbered_line(1));
        Follower follower(run);
        QVERIFY(follower.subscribe());
        for (const Stream stream : kStreams) {
            run.push_without_writing(stream, numbered_line(2));
            run.write_without_pushing(stream, numbered_line(8) + numbered_line(9));
        }
        for (const QDeadlineTimer several_polls(200); !several_polls.hasExpired();) {
            run.server.serve();
            follower.work();
        }
        for (const Stream stream : kStreams)
            QCOMPARE(follower.received[stream], numbered_line(1) + numbered_line(2));
    }

    void a_subscriber_is_sent_only_its_streams() {
        LiveRun run;
        run.log.append(Stream::Samples, numbered_line(1));
        const Descriptor client = connect_unix(run.runtime.socket(), false);
        write_all(client, "{\"type\":\"subscribe\",\"streams\":[\"events\"]}\n", "the socket");
        run.server.serve();
        for (const Stream stream : kStreams) run.log.append(stream, numbered_line(2));
        run.server.serve();
        QByteArray sent(1 << 16, '\0');
        sent.resize(::recv(client.get(), sent.data(), sent.size(), 0));
        QCOMPARE(sent.count(R"("type":"record")"), 1);
        QVERIFY(sent.contains(R"("stream":"events")"));
    }

    void connections_cut_at_random_bytes_lose_and_repeat_nothing() {
        for (const unsigned seed : {1U, 2U, 3U}) {
            std::mt19937 random(seed);
            LiveRun run;
            CuttingRelay relay(run, random);
            Follower follower(run);
            for (int step = 0; step < 2000; ++step) {
                if (random() % 2 == 0)
                    run.log.append(kStreams.at(random() % 3), numbered_line(step, random() % 900));
                if (random() % 4 != 0) run.server.serve();
                if (random() % 4 != 0) relay.forward();
                if (random() % 4 != 0) follower.work(random() % 8 != 0);
            }
            QVERIFY(relay.cuts_within_records > 10);
            run.status.state = RunState::Finished;
            run.publish();
            QVERIFY(follower.run_until([&] { return follower.followed.is_finished(); }));
            for (const Stream stream : kStreams) QVERIFY(follower.received[stream] == run.file(stream));
            QCOMPARE(follower.rewinds, 0);
        }
    }

    void a_restart_rewinds_and_subscribes_again() {
        LiveRun run;
        Follower follower(run);
        QVERIFY(follower.subscribe());
        run.log.append(Stream::Metrics, numbered_line(1) + numbered_line(2));
        QVERIFY(follower.catch_up());

        run.server.drop_subscribers();
        fs::resize_file(run.folder.stream(Stream::Metrics), numbered_line(1).size());
        run.log.append(Stream::Metrics, numbered_line(3) + numbered_line(4));
        QVERIFY(follower.catch_up() && follower.subscribe());
        QCOMPARE(follower.rewinds, 1);
    }

    void a_rollback_just_before_the_subscription_is_noticed() {
        LiveRun run;
        run.log.append(Stream::Metrics, numbered_line(1));
        Follower follower(run);
        follower.work();  // reads the history, and connects
        run.server.serve();
        follower.work();  // is greeted, and subscribes
        // A line still starts at the requested offset, so the supervisor accepts it.
        fs::resize_file(run.folder.stream(Stream::Metrics), 0);
        run.log.append(Stream::Metrics, numbered_line(2) + numbered_line(3));
        QVERIFY(follower.catch_up());
        QCOMPARE(follower.rewinds, 1);
    }

    void a_resume_rewinds_a_subscriber() {
        LiveRun run;
        run.log.append(Stream::Metrics, numbered_line(1));
        Follower follower(run);
        QVERIFY(follower.subscribe());
        run.status.started = 2;
        run.publish();
        QVERIFY(follower.run_until([&] { return follower.rewinds == 1; }) && follower.catch_up());
    }

    void a_command_sent_just_before_a_restart_is_answered() {
        LiveRun run;
        Follower follower(run);
        QVERIFY(follower.subscribe());
        follower.followed.command("stop");
        run.server.drop_subscribers();
        follower.work(false);
        QCOMPARE(follower.refusals, std::vector<std::string>{"Not now."});
    }

    void a_client_without_credit_can_send_commands_and_later_catches_up() {
        LiveRun run;
        Follower follower(run);
        QVERIFY(follower.subscribe());
        // More than `reins follow` keeps in memory.
        for (int step = 0; step < 120; ++step) {
            run.log.append(Stream::Samples, numbered_line(step, 100000));
            run.server.serve();
            follower.work(false);
        }
        QVERIFY(!follower.followed.is_subscribed() && follower.received.empty());
        follower.followed.command("pause");
        run.server.serve();
        follower.work(false);
        QCOMPARE(follower.refusals, std::vector<std::string>{"Not now."});
        QVERIFY(follower.subscribe() && follower.catch_up());
    }

    void a_subscriber_that_stops_reading_is_served_from_the_files() {
        LiveRun run;
        Follower follower(run);
        QVERIFY(follower.subscribe());
        for (int step = 0; step < 40; ++step) {
            run.log.append(Stream::Samples, numbered_line(step, 30000) + numbered_line(step, 20000));
            run.server.serve();
        }
        // The supervisor has not kept the last line in memory, so this edit shows.
        const std::string last = numbered_line(39, 20000);
        fs::resize_file(run.folder.stream(Stream::Samples), run.file(Stream::Samples).size() - last.size());
        run.write_without_pushing(Stream::Samples, numbered_line(77, 20000));
        QVERIFY(follower.catch_up() && follower.followed.is_subscribed());
        QCOMPARE(follower.rewinds, 0);
    }

    void a_run_on_another_node_is_followed_through_its_files() {
        LiveRun run;
        write_all(run.lock, "another-node\n", "the lock");
        Follower follower(run);
        for (const int step : {1, 2}) {
            run.log.append(Stream::Metrics, numbered_line(step));
            QVERIFY(follower.catch_up());
        }
        QCOMPARE(follower.followed.socket(), -1);
    }

    void the_sample_index_gets_new_samples_from_the_socket_and_recovers_from_the_file() {
        LiveRun run;
        run.log.append(Stream::Samples, numbered_line(1));
        const fs::path database = run.folder.file("index");
        const index::IndexFile file(database, run.folder.stream(Stream::Samples));
        const index::Indexer indexer(database, run.folder.stream(Stream::Samples), true);
        const auto serve_until = [&](const std::function<bool()>& done) {
            return QTest::qWaitFor(
                [&] {
                    run.server.serve();
                    return done();
                },
                60000);
        };
        const auto has_indexed = [&](const std::string& lines) {
            return serve_until([&] { return file.indexed_bytes() == std::ssize(lines); });
        };
        QVERIFY(serve_until([&] { return indexer.is_subscribed(); }) && has_indexed(numbered_line(1)));
        run.push_without_writing(Stream::Samples, numbered_line(2));
        run.write_without_pushing(Stream::Samples, numbered_line(3, 500));
        QVERIFY(has_indexed(numbered_line(1) + numbered_line(2)));

        run.server.drop_subscribers();
        QVERIFY(has_indexed(numbered_line(1) + numbered_line(3, 500)));
    }

    void a_socket_path_that_is_too_long_is_not_truncated() {
        const RuntimeFolder runtime;
        constexpr size_t longest = 107;
        const std::string path = (runtime.path().string() + '/').append(longest, 's').substr(0, longest);
        const Descriptor listener = listen_on_unix(path);
        QVERIFY(connect_unix(path, false));
        QVERIFY(!connect_unix(path + 's', false) && errno == ENAMETOOLONG);
    }
};

REINS_TEST_SUITE(LiveRecordsTest)
#include "live_records_test.moc"
