// Commands on another host, and the errors of a host that cannot be used.

#include "app/backend/backend_call.h"
#include "app/inspect/prompt_trial.h"
#include "app/run/attached_run.h"
#include "app/window/run_list.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/hosts/loopback_host.h"
#include "tests/ui/hosts/remote_calls.h"

using namespace reins;
using namespace reins::test;

class RemoteCommandsTest : public QObject {
    Q_OBJECT

private slots:
    void a_run_on_a_host_is_changed_forked_and_prompted() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const RunFolder first(host.data() / "runs" / "first");
        const RunFolder second(host.data() / "runs" / "second");
        const auto succeeds = [](const QStringList& arguments) {
            const app::BackendReply reply = call_reins("box", arguments);
            if (reply.status != 0) qWarning() << reply.errors;
            return reply.status == 0;
        };
        QVERIFY(succeeds({"train", "offline", "--detach", "--out", first.root().c_str(), "--set",
                          "steps=20000", "--set", "devices.ranks=1", "--set", "devices.type=cpu"}));
        QTRY_VERIFY_WITH_TIMEOUT(first.read_status().step > 0, kTimeoutMs);
        QVERIFY(succeeds({"set", "first", "algorithm.kl.coef=0.25"}));
        QTRY_VERIFY_WITH_TIMEOUT(in_file(first, "kl/coef").contains(0.25), kTimeoutMs);
        QVERIFY(succeeds({"stop", "first"}));
        QTRY_VERIFY_WITH_TIMEOUT(!first.is_locked(), kTimeoutMs);

        const int last = first.read_status().step + 1;
        QVERIFY(succeeds({"fork", QString("first@%1").arg(last - 1), "--out", second.root().c_str(), "--set",
                          QString("steps=%1").arg(last), "--set", "algorithm.kl.coef=0.5"}));
        QCOMPARE(in_file(second, "kl/coef"), in_file(first, "kl/coef") << 0.5);

        const app::AttachedRun run({"box"}, second.root().c_str());
        app::PromptTrial trial(run, nullptr);
        QStringList asked;
        connect(&trial, &app::PromptTrial::generated, this,
                [&](const app::TrialResult& answer) { asked << answer.passes[0].at(0).prompt; });
        for (const char* prompt : {"one", "two"}) {
            trial.generate({.turns = {{prompt, {}}}, .temperature = "1", .max_tokens = "4", .step = last});
            QTRY_VERIFY_WITH_TIMEOUT(!trial.is_busy(), kTimeoutMs);
            QCOMPARE(trial.failure(), "");
        }
        QCOMPARE(asked, QStringList({"one", "two"}));
    }

    void a_note_on_a_host_may_look_like_an_option() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const WrittenRun written("far");
        QCOMPARE(call_reins("box", {"note", "--", written.path(), "--set=steps=5 was too few"}).status, 0);
        QCOMPARE(call_reins("box", {"note", written.path()}).output, "--set=steps=5 was too few");
    }

    void polls_keep_an_unchanged_run_and_work_on_an_older_host() {
        const PrivateHome home;
        const LoopbackHost host;
        const WrittenRun written("far");
        const RunFolder far(host.data() / "runs" / "far");
        fs::create_directories(far.root());
        for (const char* name : {"config.json", "manifest.json"})
            fs::copy(fs::path(written.path().toStdString()) / name, far.file(name));
        write_file_atomically(far.status(), R"({"name": "far", "state": "finished"})");
        const fs::path older = host.data() / "older";
        write_file_atomically(older, R"(#!/bin/sh
echo '{"type": "reins-remote", "protocol": 2, "home": "/", "copies": "/", "resources": "/"}'
read request
echo '{"type": "ready"}'
case "$request" in *poll*) exit 2;; esac
echo '[{"run": "/runs/old", "name": "old", "state": "finished"}]'
)");
        fs::permissions(older, fs::perms::owner_all);
        save_host({"box", program_path("reins")});

        app::RunList runs;
        int answers = 0;
        const auto count_answer = [&](const app::LinkState& link) { answers += link.is_up() ? 1 : 0; };
        for (int asked = 1; asked <= 2; ++asked) {
            runs.refresh_host({"box"}, &runs, count_answer);
            QTRY_COMPARE_WITH_TIMEOUT(answers, asked, kTimeoutMs);
            QVERIFY(runs.known({{"box"}, far.root().c_str()}) != nullptr);
        }
        save_host({"box", older});
        runs.refresh_host({"box"}, &runs, count_answer);
        QTRY_VERIFY_WITH_TIMEOUT(runs.known({{"box"}, "/runs/old"}) != nullptr, kTimeoutMs);
    }

    void a_host_that_cannot_be_used_says_what_to_do() {
        const PrivateHome home;
        LoopbackHost host;
        const auto refusal = [](const QString& name) {
            const app::BackendReply reply = call_reins(name, {"list"});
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
        QVERIFY(refusal_of_backend("echo 'error: There is no command remote.' >&2; exit 2")
                    .contains("(exit status 2). error: There is no command remote."));
        QVERIFY(refusal_of_backend(R"(echo '{"type": "reins-remote", "protocol": 99, "version": "9.0"}')")
                    .contains("box has Reins 9.0, which is too new"));
        host.drop_connections();
        QTRY_VERIFY_WITH_TIMEOUT(refusal("box").startsWith("3 error: box cannot be reached"), kTimeoutMs);
    }
};

REINS_TEST_SUITE(RemoteCommandsTest)
#include "remote_commands_test.moc"
