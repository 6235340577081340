// Runs on another host: the real window, `reins` and ssh, and a real sshd.
#include <QCryptographicHash>
#include <QSignalSpy>

#include "app/alerts/run_alerts.h"
#include "app/backend/backend_call.h"
#include "app/inspect/prompt_trial.h"
#include "app/run/attached_run.h"
#include "base/json/json_lines.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/loopback_host.h"

using namespace reins;
using namespace reins::test;

class RemoteTest : public QObject {
    Q_OBJECT

    // A shell that read it would leave a file.
    static QString odd_name(const QString& ending) {
        return "a b'\"$(touch ran)`touch ran`;&|*>ran \\" + ending;
    }

    static app::BackendReply call(const QString& host, const QStringList& arguments) {
        std::optional<app::BackendReply> reply;
        QObject caller;
        new app::BackendCall({host}, &caller, arguments,
                             [&](const app::BackendReply& given) { reply = given; });
        return QTest::qWaitFor([&] { return reply.has_value(); }, kPatienceMs) ? *reply : app::BackendReply();
    }

    static std::vector<Json> records(const RunFolder& run, Stream stream) {
        std::vector<Json> all;
        for (const FileLine& line : read_lines(run.stream(stream), 0, int64_t{1} << 40))
            all.push_back(Json::parse(line.text));
        return all;
    }

    static QList<double> in_file(const RunFolder& run, const char* metric) {
        QList<double> values;
        for (const Json& record : records(run, Stream::Metrics)) {
            if (record.contains(metric)) values << record[metric].get<double>();
        }
        return values;
    }

    static QList<double> shown(const app::AttachedRun& run, const char* metric = "reward/mean") {
        return run.history().series(metric).values;
    }

    // For a run that stands still. No two steps take the same time, so a step from before a rollback shows.
    static void expect_whole_history(app::AttachedRun& attached, const RunFolder& run) {
        QTRY_COMPARE_WITH_TIMEOUT(shown(attached, "time/step"), in_file(run, "time/step"), kPatienceMs);
        QCOMPARE(shown(attached), in_file(run, "reward/mean"));
        QTRY_COMPARE_WITH_TIMEOUT(attached.events().rowCount(), std::ssize(records(run, Stream::Events)),
                                  kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(attached.samples().rowCount(), std::ssize(records(run, Stream::Samples)),
                                  kPatienceMs);
    }

    static std::vector<fs::path> copies_on(const LoopbackHost& host) {
        std::vector<fs::path> files;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(host.data() / "copies")) {
            if (entry.is_regular_file()) files.push_back(entry.path());
        }
        return files;
    }

private slots:
    void initTestCase() {
        const PrivateHome home;
        ui::Theme::instance();
    }

    void a_run_on_a_host_is_started_from_the_form_and_outlasts_a_cut_link() {
        const PrivateHome home;
        LoopbackHost host;
        fs::create_symlink(program_path("reins"), (host.home() + '/' + odd_name("reins")).toStdString());
        const QString prompts = home.path(odd_name(".txt"));
        const QString reward = home.path(odd_name(".py"));
        write_file_atomically(prompts.toStdString(), "one\ntwo\nthree\nfour\n");
        write_file_atomically(home.path("beside.py").toStdString(),
                              "def size(text):\n    return len(text)\n");
        write_file_atomically(reward.toStdString(),
                              "import time, beside\n"
                              "def length(completions, **rest):\n"
                              "    time.sleep(0.1)\n"
                              "    print('scored on the host', flush=True)\n"
                              "    return [beside.size(each) for each in completions]\n");

        DrivenWindow window;
        QVERIFY(window.click("hosts"));
        auto* names = window.seen<QComboBox>("host name");
        QTRY_COMPARE_WITH_TIMEOUT(names->count(), 3, kPatienceMs);
        QCOMPARE(names->itemText(1), "keyless");
        QVERIFY(window.choose("host name", "box") && window.type("host program", "~/" + odd_name("reins")));
        QVERIFY(window.click("add host"));
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("host box"), "connected", kPatienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(window.says("CPU core"), kPatienceMs);
        QVERIFY(window.click("close hosts") && window.click("new run"));
        QVERIFY(activate(&window));

        QTRY_VERIFY_WITH_TIMEOUT(window.choose("run on", "box"), kPatienceMs);
        QVERIFY(window.type("steps", "20000") && window.type("policy.model", "builtin:tiny") &&
                window.type("data.train", prompts) && window.type("generation.max_new_tokens", "4") &&
                window.choose("rewards[0].type", "python") && window.type("rewards[0].file", reward) &&
                window.type("batch.prompts", "4") && window.type("batch.epochs", "1") &&
                window.choose("devices.type", "cpu") && window.type("devices.ranks", "1") &&
                window.type("checkpoint.every", "0"));
        QTRY_VERIFY_WITH_TIMEOUT(window.says("beside.py"), kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("verdict"), "ready to start", kPatienceMs);
        QVERIFY(window.click("start"));
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && shown(*window.run()).size() >= 2, kPatienceMs);
        app::AttachedRun& attached = *window.run();
        const RunFolder run(attached.folder().toStdString());
        QCOMPARE(run.root().parent_path(), fs::canonical(host.data() / "runs"));
        QVERIFY(QFile::remove(prompts) && QFile::remove(reward) && QFile::remove(home.path("beside.py")));
        window.press(Qt::Key_2);
        QTRY_VERIFY_WITH_TIMEOUT(attached.samples().rowCount() >= 8, kPatienceMs);
        window.press(Qt::Key_3);
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("rank 0"), "ok", kPatienceMs);

        const QSignalSpy rewinds(&attached, &app::AttachedRun::rewound);
        host.cut();
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "offline", kPatienceMs);
        QVERIFY(window.seen("link") && !window.seen("pause")->isEnabled());
        const qsizetype seen = shown(attached).size();
        QTRY_VERIFY_WITH_TIMEOUT(in_file(run, "reward/mean").size() > seen + 2, kPatienceMs);
        QCOMPARE(shown(attached).size(), seen);
        host.mend();
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "running", kPatienceMs);
        QVERIFY(!window.seen("link") && window.click("pause"));
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "paused", kPatienceMs);
        window.press(Qt::Key_2);
        expect_whole_history(attached, run);
        QCOMPARE(rewinds.size(), 0);

        // With no checkpoint the resume takes back every step, and this machine no longer has the files.
        ::kill(run.read_status().pid, SIGKILL);
        QTRY_COMPARE_WITH_TIMEOUT(window.mark("run state"), "failed", kPatienceMs);
        QVERIFY(window.click("pause"));
        QTRY_VERIFY_WITH_TIMEOUT(
            !rewinds.isEmpty() && !shown(attached).isEmpty() && window.mark("run state") == "running",
            kPatienceMs);
        QVERIFY(window.click_soon("stop"));
        QTRY_VERIFY_WITH_TIMEOUT(window.mark("run state") == "stopped" && !run.is_locked(), kPatienceMs);
        expect_whole_history(attached, run);

        window.press(Qt::Key_5);
        QVERIFY(window.choose("log source", "Output of rank 0"));
        QTRY_VERIFY_WITH_TIMEOUT(
            window.seen<QPlainTextEdit>("Rank output")->toPlainText().contains("scored on the host"),
            kPatienceMs);
        QVERIFY(!QFile::exists(host.home() + "/ran") && !QFile::exists("ran"));

        const auto* runs = window.findChild<app::RunList*>();
        QTRY_COMPARE_WITH_TIMEOUT(runs->rowCount(), 1, kPatienceMs);
        QCOMPARE(runs->at(0).host.name, "box");
        QVERIFY(window.click("hosts"));
        QVERIFY(window.click_soon("remove box"));
        QTRY_COMPARE_WITH_TIMEOUT(runs->rowCount(), 0, kPatienceMs);
        QVERIFY(saved_hosts().empty());
    }

    void a_rollback_while_the_link_is_down_leaves_no_old_step() {
        const PrivateHome home;
        LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far", RunState::Running);
        for (const int step : {1, 2}) written.add_step(step, 1);
        app::AttachedRun run({"box"}, written.path());
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0, 1.0}), kPatienceMs);

        host.cut();
        QTRY_VERIFY_WITH_TIMEOUT(!run.link().is_up(), kPatienceMs);
        // The status is the same, and a line starts where the reader left off.
        fs::resize_file(written.folder.stream(Stream::Metrics), 0);
        for (const int step : {1, 2, 3}) written.add_step(step, 2 * step - 1);
        host.mend();
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0, 3.0, 5.0}), kPatienceMs);
    }

    void a_link_that_goes_silent_shows_as_down() {
        const PrivateHome home;
        LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far", RunState::Running);
        written.add_step(1, 1);
        app::AttachedRun run({"box"}, written.path());
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0}), kPatienceMs);

        host.hush();
        QTRY_VERIFY_WITH_TIMEOUT(!run.link().is_up(), kPatienceMs);
        written.add_step(2, 5);
        host.mend();
        QTRY_COMPARE_WITH_TIMEOUT(shown(run), QList({1.0, 5.0}), kPatienceMs);
        QVERIFY(run.link().is_up());
    }

    void a_run_on_a_host_is_changed_forked_and_asked() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const RunFolder first(host.data() / "runs" / "first");
        const RunFolder second(host.data() / "runs" / "second");
        const auto succeeds = [](const QStringList& arguments) {
            const app::BackendReply reply = call("box", arguments);
            if (reply.status != 0) qWarning() << reply.errors;
            return reply.status == 0;
        };
        QVERIFY(succeeds({"train", "offline", "--detach", "--out", first.root().c_str(), "--set",
                          "steps=20000", "--set", "devices.ranks=1", "--set", "devices.type=cpu"}));
        QTRY_VERIFY_WITH_TIMEOUT(first.read_status().step > 0, kPatienceMs);
        QVERIFY(succeeds({"set", "first", "algorithm.kl.coef=0.25"}));
        QTRY_VERIFY_WITH_TIMEOUT(in_file(first, "kl/coef").contains(0.25), kPatienceMs);
        QVERIFY(succeeds({"stop", "first"}));
        QTRY_VERIFY_WITH_TIMEOUT(!first.is_locked(), kPatienceMs);

        const int last = first.read_status().step + 1;
        QVERIFY(succeeds({"fork", "first", "--out", second.root().c_str(), "--set",
                          QString("steps=%1").arg(last), "--set", "algorithm.kl.coef=0.5"}));
        QCOMPARE(in_file(second, "kl/coef"), in_file(first, "kl/coef") << 0.5);

        const app::AttachedRun run({"box"}, second.root().c_str());
        app::PromptTrial trial(run, nullptr);
        QStringList asked;
        connect(&trial, &app::PromptTrial::generated, this,
                [&](const app::TrialResult& answer) { asked << answer.passes[0].at(0).prompt; });
        for (const char* prompt : {"one", "two"}) {
            trial.generate({.prompt = prompt, .step = last});
            QTRY_VERIFY_WITH_TIMEOUT(!trial.is_busy(), kPatienceMs);
            QCOMPARE(trial.failure(), "");
        }
        QCOMPARE(asked, QStringList({"one", "two"}));
    }

    void a_watched_jobs_alerts_outlast_a_cut_link_and_none_comes_twice() {
        const PrivateHome home;
        LoopbackHost host;
        save_host({"box", program_path("reins")});
        WrittenRun written("watched");
        written.status.watched = "TRL's GRPOTrainer";
        written.publish(RunState::Finished);
        for (const int step : {10, 20, 30})
            written.append(Stream::Metrics, to_line({{"step", step}, {"kl/sequence", step + 5}}));
        app::AttachedRun run({"box"}, written.path());
        app::RunAlerts alerts(run, nullptr);
        QTRY_COMPARE_WITH_TIMEOUT(alerts.all().size(), 1U, kPatienceMs);

        host.cut();
        QTRY_VERIFY_WITH_TIMEOUT(!run.link().is_up(), kPatienceMs);
        for (const int step : {31, 32, 33})
            written.append(Stream::Metrics, to_line({{"step", step}, {"kl/sequence", -50}}));
        host.mend();
        QTRY_VERIFY_WITH_TIMEOUT(!alerts.all().empty() && alerts.all().back().step == 33, kPatienceMs);
        QCOMPARE(alerts.all().size(), 2U);
    }

    void a_note_on_a_host_may_look_like_an_option() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far");
        QCOMPARE(call("box", {"note", "--", written.path(), "--set=steps=5 was too few"}).status, 0);
        QCOMPARE(call("box", {"note", written.path()}).output, "--set=steps=5 was too few");
    }

    void rescoring_on_a_host_takes_this_machines_configuration() {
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
        const app::BackendReply reply =
            call("box", {"rescore", "--limit", "1", written.path(), "--descending", home.path("other.json")});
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
        QCOMPARE(call("box", {"data", file("a"), file("b")}).output, R"({"prompt":"a"})"
                                                                     "\n"
                                                                     R"({"prompt":"b"})");
        QCOMPARE(copies_on(host).size(), 2U);
        // The last value of `steps` is refused after the files have been sent, so nothing is queued.
        const auto sweep = [](const QString& train, const QString& values) {
            return call("box", {"queue", "add", "offline", "--quick", "--set", "data.train=" + train,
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

    void a_resume_on_a_host_takes_the_reward_as_it_was_fixed_here() {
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
        QCOMPARE(
            call("box", {"train", "offline", "--out", run.root().c_str(), "--set", write_reward("mine", 1),
                         "--set", "steps=1", "--set", "devices.ranks=1", "--set", "data.eval=null"})
                .status,
            0);
        // Another project that began as a copy has no say in it.
        QCOMPARE(call("box", {"check", "offline", "--quick", "--set", write_reward("other", 1)}).status, 0);
        write_reward("other", 3);
        write_reward("mine", 2);
        QCOMPARE(call("box", {"resume", "far", "--set", "steps=2"}).status, 0);
        QCOMPARE(in_file(run, "reward/mean"), QList({1.0, 2.0}));
    }

    void a_file_is_copied_once_and_whole() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const QString file = home.path(odd_name("\nü.txt"));
        const std::string rows = "first\n" + std::string(300000, 'x') + "\nlast\n";
        write_file_atomically(file.toStdString(), rows);
        const app::BackendReply here = call({}, {"data", file});
        const app::BackendReply there = call("box", {"data", file});
        QCOMPARE(there.status, 0);
        QCOMPARE(there.output, here.output);
        QCOMPARE(there.errors, here.errors);
        QCOMPARE(copies_on(host).size(), 1U);
        const fs::path copy = copies_on(host).front();
        const auto written = fs::last_write_time(copy) - std::chrono::hours(1);
        fs::last_write_time(copy, written);
        QCOMPARE(call("box", {"data", file}).output, here.output);
        QVERIFY(fs::last_write_time(copy) == written);

        // As a cut link leaves it. If the part is wrong, it is never taken for the file.
        const QByteArray sha256 = QCryptographicHash::hash(rows.c_str(), QCryptographicHash::Sha256).toHex();
        const fs::path part = copy.parent_path() / ("." + sha256.toStdString() + ".part");
        fs::remove(copy);
        write_file_atomically(part, "wrong");
        QCOMPARE(call("box", {"data", file}).status, 1);
        QVERIFY(!fs::exists(copy));
        write_file_atomically(part, rows.substr(0, 1000));
        QCOMPARE(call("box", {"data", file}).output, here.output);
        QCOMPARE(copies_on(host), std::vector{copy});

        // A run that was started from the old content keeps it.
        write_file_atomically(file.toStdString(), "new\n");
        QCOMPARE(call("box", {"data", file}).output, R"({"prompt":"new"})");
        QCOMPARE(read_file(copy), rows);
        host.write("home/own.txt", "theirs\n");
        QCOMPARE(call("box", {"data", "host:~/own.txt"}).output, R"({"prompt":"theirs"})");
        QVERIFY(call("box", {"check", "offline", "--set", "policy.model=" + host.home()})
                    .errors.contains("Not copied, so box must have the same path: " + host.home()));
    }

    void a_host_that_cannot_be_used_says_what_to_do() {
        const PrivateHome home;
        LoopbackHost host;
        const auto refusal = [](const QString& name) {
            const app::BackendReply reply = call(name, {"list"});
            return QString::number(reply.status) + ' ' + reply.errors;
        };
        const auto refusal_of_backend = [&](const QString& script) {
            host.write("stand-in", "#!/bin/sh\n" + script + '\n');
            fs::permissions(host.path("stand-in").toStdString(), fs::perms::owner_all);
            save_host({"box", host.path("stand-in").toStdString()});
            return refusal("box");
        };
        const std::string known = read_file(host.path("known_hosts").toStdString());
        QVERIFY(refusal("stranger").startsWith("4 error: ssh does not know the key of stranger"));
        QCOMPARE(read_file(host.path("known_hosts").toStdString()), known);
        QVERIFY(refusal("keyless").startsWith("4 error: keyless accepted none of your keys"));
        for (const char* name : {"-V", "box;true", "a b"})
            QVERIFY(refusal(name).contains("is not a valid host name"));
        host.write("known_hosts",
                   "box " + QString::fromStdString(read_file(host.path("other_key.pub").toStdString())));
        QVERIFY(refusal("box").startsWith("4 error: The key of box is not the one that ssh trusts"));
        host.write("known_hosts", QString::fromStdString(known));

        save_host({"box", "~/nothing"});
        QVERIFY(refusal("box").startsWith("4 error: box has no `reins` at ~/nothing"));
        QVERIFY(
            refusal_of_backend("echo 'error: There is no command remote.' >&2; exit 2").contains("too old"));
        QVERIFY(refusal_of_backend(R"(echo '{"type": "reins-remote", "protocol": 99, "version": "9.0"}')")
                    .contains("box has Reins 9.0, which is too new"));
        host.cut();
        QTRY_VERIFY_WITH_TIMEOUT(refusal("box").startsWith("3 error: box cannot be reached"), kPatienceMs);
    }
};

QTEST_MAIN(RemoteTest)

#include "remote_test.moc"
