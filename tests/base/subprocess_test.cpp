// Starting, watching and ending subprocesses.
#include "base/process/subprocess.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>
#include <thread>

#include "base/process/pipes.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class SubprocessTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

    static std::string read_to_end(Pipe pipe) {
        pipe.write_end = {};
        std::string text;
        while (append_from(pipe.read_end.get(), text)) continue;
        return text;
    }

    static std::string output_of(std::vector<std::string> argv, SubprocessOptions options = {}) {
        Pipe pipe = make_pipe();
        options.descriptors[STDOUT_FILENO] = pipe.write_end.get();
        const Subprocess child(std::move(argv), std::move(options));
        return read_to_end(std::move(pipe));
    }

    // Dies of the signal, unless it is ignored or blocked.
    static bool survives(const std::string& signal, SignalReset reset) {
        return Subprocess({"bash", "-c", "kill -" + signal + " $$"}, {.signal_reset = reset}).wait() == 0;
    }

private slots:
    void the_exit_status_is_reported_and_kept() {
        Subprocess child({"sh", "-c", "exit 7"}, {});
        QCOMPARE(WEXITSTATUS(child.wait()), 7);
        QCOMPARE(child.try_wait(), std::optional(child.wait()));
    }

    void the_exit_status_is_reported_even_if_sigchld_was_ignored() {
        std::signal(SIGCHLD, SIG_IGN);
        QVERIFY(!run_child({"false"}, ChildOutput::Captured).succeeded);
    }

    void a_program_that_cannot_start_gives_the_cause() {
        const fs::path damaged = folder_.write("damaged", "exit 0");
        QCOMPARE(run_child({"reins-no-such-program"}, ChildOutput::Captured).start_error, ENOENT);
        QCOMPARE(run_child({damaged}, ChildOutput::Captured).start_error, EACCES);
        fs::permissions(damaged, fs::perms::owner_all);
        QCOMPARE(run_child({damaged}, ChildOutput::Captured).start_error, ENOEXEC);
        QVERIFY_THROWS_EXCEPTION(std::system_error, Subprocess({damaged}, {.group = ProcessGroup::Daemon}));
    }

    void run_child_captures_both_streams_and_sets_variables() {
        const ChildResult result = run_child({"sh", "-c", "cat; echo $HOME; echo b >&2"},
                                             ChildOutput::CapturedWithStderr, environment_with({"HOME=a"}));
        QVERIFY(result.succeeded);
        QCOMPARE(result.output, "a\nb\n"s);
    }

    void descriptors_may_swap_or_keep_their_numbers() {
        const Descriptor a = open_file(folder_.write("a", "A"), O_RDONLY);
        const Descriptor b = open_file(folder_.write("b", "B"), O_RDONLY);
        const std::vector<std::string> cat = {"cat", descriptor_path(a.get()), descriptor_path(b.get())};
        QCOMPARE(output_of(cat, {.descriptors = {{a.get(), b.get()}, {b.get(), a.get()}}}), "BA"s);
        QCOMPARE(output_of(cat, {.descriptors = {{a.get(), a.get()}, {b.get(), kDevNull}}}), "A"s);
    }

    void other_descriptors_are_closed_on_request() {
        const Descriptor inherited(::fcntl(STDERR_FILENO, F_DUPFD, 50));
        const std::vector<std::string> is_open = {"test", "-L", descriptor_path(inherited.get())};
        QCOMPARE(Subprocess(is_open, {}).wait(), 0);
        QVERIFY(Subprocess(is_open, {.close_other_descriptors = true}).wait() != 0);
    }

    void the_child_gets_the_requested_group_and_session() {
        const Subprocess inherited({"sleep", "60"}, {});
        const Subprocess group({"sleep", "60"}, {.group = ProcessGroup::New});
        const Subprocess session({"sleep", "60"}, {.group = ProcessGroup::NewSession});
        QCOMPARE(::getpgid(inherited.pid()), ::getpgrp());
        QCOMPARE(::getpgid(group.pid()), group.pid());
        QCOMPARE(::getsid(group.pid()), ::getsid(0));
        QCOMPARE(::getsid(session.pid()), session.pid());
    }

    void a_daemon_outlives_its_handle() {
        Pipe input = make_pipe();
        Pipe output = make_pipe();
        QCOMPARE(Subprocess({"cat"}, {.descriptors = {{STDIN_FILENO, input.read_end.get()},
                                                      {STDOUT_FILENO, output.write_end.get()}},
                                      .group = ProcessGroup::Daemon})
                     .wait(),
                 0);
        write_all(std::exchange(input.write_end, {}), "alive", "the pipe");
        QCOMPARE(read_to_end(std::move(output)), "alive"s);
    }

    void a_detached_fork_has_its_own_session_and_streams() {
        Pipe output = make_pipe();
        if (Subprocess::fork_detached({{STDOUT_FILENO, output.write_end.get()}}))
            ::_exit(::write(STDOUT_FILENO, ::getsid(0) == ::getpid() ? "y" : "n", 1) == 1 ? 0 : 1);
        QCOMPARE(read_to_end(std::move(output)), "y"s);
    }

    void ignored_and_blocked_signals_are_reset_on_request() {
        const auto old_pipe = std::signal(SIGPIPE, SIG_IGN);
        const auto old_user = std::signal(SIGUSR1, SIG_IGN);
        const std::vector<bool> survived = {
            survives("PIPE", SignalReset::None), survives("PIPE", SignalReset::Sigpipe),
            survives("USR1", SignalReset::Sigpipe), survives("USR1", SignalReset::All)};
        std::signal(SIGPIPE, old_pipe);
        std::signal(SIGUSR1, old_user);
        QCOMPARE(survived, (std::vector<bool>{true, false, true, false}));

        std::vector<int> statuses;
        std::thread([&] {
            sigset_t blocked;
            sigemptyset(&blocked);
            sigaddset(&blocked, SIGTERM);
            ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
            for (const SignalReset reset : {SignalReset::None, SignalReset::All}) {
                Pipe input = make_pipe();
                Subprocess child(
                    {"cat"}, {.descriptors = {{STDIN_FILENO, input.read_end.get()}}, .signal_reset = reset});
                child.kill(SIGTERM);
                input.write_end = {};
                statuses.push_back(child.wait());
            }
        }).join();
        QCOMPARE(statuses, (std::vector<int>{0, SIGTERM}));
    }

    void the_child_is_signalled_when_its_parent_ends() {
        Subprocess child;
        std::thread([&] { child = Subprocess({"sleep", "10"}, {.parent_death_signal = SIGTERM}); }).join();
        QCOMPARE(child.wait(), SIGTERM);
    }

    void the_destructor_kills_and_reaps() {
        int pid = 0;
        {
            Subprocess child({"sleep", "60"}, {});
            pid = child.pid();
            QVERIFY(!child.try_wait());
        }
        QCOMPARE(::kill(pid, 0), -1);
    }

    void the_group_can_be_killed_after_its_leader_has_exited() {
        Pipe output = make_pipe();
        const Subprocess leader(
            {"sh", "-c", "(sleep 10; echo survived) & exit 3"},
            {.descriptors = {{STDOUT_FILENO, output.write_end.get()}}, .group = ProcessGroup::New});
        for (int ms = 0; ms < 10000 && !leader.peek_status(); ++ms) ::usleep(1000);
        QCOMPARE(WEXITSTATUS(leader.peek_status().value_or(0)), 3);
        leader.kill_group();
        QCOMPARE(read_to_end(std::move(output)), ""s);
    }
};

REINS_TEST_SUITE(SubprocessTest)
#include "subprocess_test.moc"
