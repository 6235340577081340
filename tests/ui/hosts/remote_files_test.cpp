// The files that a command copies to another host.
#include <QCryptographicHash>
#include <QDir>
#include <chrono>

#include "app/backend/backend_call.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/hosts/loopback_host.h"
#include "tests/ui/hosts/remote_calls.h"

using namespace reins;
using namespace reins::test;

class RemoteFilesTest : public QObject {
    Q_OBJECT

private slots:
    void rescoring_on_a_host_uses_this_machines_configuration() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far");
        written.add_sample(1, "four", 0);
        write_file_atomically(home.path("size.py").toStdString(),
                              "def size(completions, **rest):\n"
                              "    return [len(each) for each in completions]\n");
        write_file_atomically(home.path("other.json").toStdString(),
                              R"({"policy": {"model": "builtin:tiny"}, "data": {"train": "prompts.txt"},
                                  "rewards": [{"type": "python", "file": "size.py", "function": "size"}]})");
        write_file_atomically(home.path("prompts.txt").toStdString(), "one\n");
        const app::BackendReply reply = call_reins(
            "box", {"rescore", "--limit", "1", written.path(), "--descending", home.path("other.json")});
        QVERIFY2(reply.status == 0, qPrintable(reply.errors));
        QCOMPARE(Json::parse(reply.output.toStdString()).at("reward").get<double>(), 4.0);
        QCOMPARE(copies_on(host).size(), 2U);
    }

    void every_way_to_name_a_file_copies_it() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const auto file = [&](const QString& name) {
            write_file_atomically(home.path(name + ".txt").toStdString(), name.toStdString() + '\n');
            return home.path(name + ".txt");
        };
        QCOMPARE(call_reins("box", {"data", file("a"), file("b")}).output, R"({"prompt":"a"})"
                                                                           "\n"
                                                                           R"({"prompt":"b"})");
        QCOMPARE(copies_on(host).size(), 2U);
        // The last value of `steps` is refused after the files have been sent, so nothing is queued.
        const auto sweep = [](const QString& train, const QString& values) {
            return call_reins("box", {"queue", "add", "offline", "--quick", "--set", "data.train=" + train,
                                      "--sweep", values, "--sweep", "steps=[-1]"})
                .status;
        };
        QCOMPARE(sweep(file("c"), QString("data.eval=[%1,%2]").arg(file("d"), file("e"))), 2);
        QCOMPARE(copies_on(host).size(), 6U);  // with the preset's own data.eval
        QCOMPARE(sweep(QString(R"(["%1"])").arg(file("c")),
                       QString("data.train.0=[%1,%2]").arg(file("f"), file("g"))),
                 2);
        QCOMPARE(copies_on(host).size(), 8U);
    }

    void a_resume_on_a_host_uses_the_reward_as_it_was_fixed_here() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const auto write_reward = [&](const QString& folder, int value) {
            QDir().mkpath(home.path(folder));
            const QString file = home.path(folder + "/r.py");
            write_file_atomically(file.toStdString(), "def f(completions): return [" + std::to_string(value) +
                                                          "] * len(completions)\n");
            return QString(R"(rewards=[{"type": "python", "file": "%1"}])").arg(file);
        };
        const RunFolder run(host.data() / "runs" / "far");
        QCOMPARE(call_reins("box", {"train", "offline", "--out", run.root().c_str(), "--set",
                                    write_reward("mine", 1), "--set", "steps=1", "--set", "devices.ranks=1",
                                    "--set", "data.eval=null"})
                     .status,
                 0);
        // Another project that began as a copy does not affect the resume.
        QCOMPARE(call_reins("box", {"check", "offline", "--quick", "--set", write_reward("other", 1)}).status,
                 0);
        write_reward("other", 3);
        write_reward("mine", 2);
        QCOMPARE(call_reins("box", {"resume", "far", "--set", "steps=2"}).status, 0);
        QCOMPARE(in_file(run, "reward/mean"), QList({1.0, 2.0}));
    }

    void a_file_is_copied_once_and_completely() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const QString file = home.path(odd_name("\nü.txt"));
        const std::string rows = "first\n" + std::string(300000, 'x') + "\nlast\n";
        write_file_atomically(file.toStdString(), rows);
        const app::BackendReply here = call_reins({}, {"data", file});
        const app::BackendReply there = call_reins("box", {"data", file});
        QCOMPARE(there.status, 0);
        QCOMPARE(there.output, here.output);
        QCOMPARE(there.errors, here.errors);
        QCOMPARE(copies_on(host).size(), 1U);
        const fs::path copy = copies_on(host).front();
        const auto written = fs::last_write_time(copy) - std::chrono::hours(1);
        fs::last_write_time(copy, written);
        QCOMPARE(call_reins("box", {"data", file}).output, here.output);
        QVERIFY(fs::last_write_time(copy) == written);

        // A dropped link leaves a partial file. A wrong one is never accepted as the copy.
        const QByteArray sha256 = QCryptographicHash::hash(rows.c_str(), QCryptographicHash::Sha256).toHex();
        const fs::path part = copy.parent_path() / ("." + sha256.toStdString() + ".part");
        fs::remove(copy);
        write_file_atomically(part, "wrong");
        QCOMPARE(call_reins("box", {"data", file}).status, 1);
        QVERIFY(!fs::exists(copy));
        write_file_atomically(part, rows.substr(0, 1000));
        QCOMPARE(call_reins("box", {"data", file}).output, here.output);
        QCOMPARE(copies_on(host), std::vector{copy});

        // A run that was started from the old content keeps it.
        write_file_atomically(file.toStdString(), "new\n");
        QCOMPARE(call_reins("box", {"data", file}).output, R"({"prompt":"new"})");
        QCOMPARE(read_file(copy), rows);
        host.write("home/own.txt", "theirs\n");
        QCOMPARE(call_reins("box", {"data", "host:~/own.txt"}).output, R"({"prompt":"theirs"})");
        QVERIFY(call_reins("box", {"check", "offline", "--set", "policy.model=" + host.home()})
                    .errors.contains("Not copied, so box must have the same path: " + host.home()));
    }
};

REINS_TEST_SUITE(RemoteFilesTest)
#include "remote_files_test.moc"
