// The stack traces that a diagnosis shows: of a stalled thread, and of a crashed one.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <QRegularExpression>
#include <atomic>
#include <csignal>
#include <future>
#include <optional>
#include <thread>

#include "base/process/crash_record.h"
#include "base/process/main_stack.h"
#include "tests/suite.h"

using namespace reins;

#ifdef __x86_64__
// Like a hand-written kernel, this function has no unwind table. It sets the flag, and waits until that is
// cleared.
extern "C" void spin_with_no_tables(std::atomic<int>* flag);
asm(".text; .type spin_with_no_tables, @function; spin_with_no_tables: movl $1, (%rdi); 1: pause; "
    "cmpl $0, (%rdi); jne 1b; ret; .size spin_with_no_tables, . - spin_with_no_tables");
#endif

[[gnu::noinline]] int read_forbidden_page() {
    return *static_cast<volatile int*>(::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

[[gnu::noinline]] int call_abort() {
    std::abort();
}

[[gnu::noinline]] int overflow_stack() {
    const volatile int goes_on = 1;
    return goes_on == 0 ? 0 : overflow_stack() + goes_on;
}

int crash_on_another_thread() {
    return std::async(std::launch::async, read_forbidden_page).get();
}

[[gnu::noinline]] int call_wild_pointer() {
    auto* volatile no_code = ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return reinterpret_cast<int (*)()>(no_code)() + 1;
}

int crash_file = -1;

int exit_while_another_thread_crashes() {
    std::thread(read_forbidden_page).detach();
    while (!read_crash(Descriptor(::dup(crash_file)), true)) std::this_thread::yield();
    return 1;
}

class StackTracesTest : public QObject {
    Q_OBJECT

    // The child has no thread but those that `work` starts, so no other can write its record for it.
    static std::pair<int, std::optional<Crash>> end_of_child(int (*work)()) {
        const Descriptor file(::memfd_create("crash", 0));
        const pid_t child = ::fork();
        if (child == 0) {
            const rlimit no_core{};
            ::setrlimit(RLIMIT_CORE, &no_core);
            record_crash_in(crash_file = file.get());
            std::_Exit(work());
        }
        int status = 0;
        ::waitpid(child, &status, 0);
        return {status, read_crash(file, true)};
    }

private slots:
    void a_stack_names_the_callers_of_code_with_no_unwind_table() {
#ifdef __x86_64__
        watch_main_stack();
        std::atomic<int> spins = 0;
        auto stack = std::async(std::launch::async, [&] {
            while (spins == 0) std::this_thread::yield();
            QString text = QString::fromStdString(main_stack());
            spins = 0;
            return text;
        });
        spin_with_no_tables(&spins);
        const QString text = stack.get();
        QVERIFY2(text.startsWith("spin_with_no_tables") && text.contains("StackTracesTest::a_stack_names") &&
                     text.contains("\nmain "),
                 qPrintable(text));
#else
        QSKIP("Stacks are scanned only on x86-64.");
#endif
    }

    void a_crash_records_its_signal_and_stack_and_ends_the_process_with_that_signal() {
        const std::vector<std::tuple<int (*)(), int, QString>> crashes = {
            {read_forbidden_page, SIGSEGV, "^read_forbidden_page .*StackTracesTest::"},
            {overflow_stack, SIGSEGV, "^overflow_stack .*\noverflow_stack "},
            {crash_on_another_thread, SIGSEGV, "^read_forbidden_page "},
#ifdef __x86_64__
            {call_wild_pointer, SIGSEGV, "^call_wild_pointer .*StackTracesTest::"},
#endif
            {call_abort, SIGABRT, "\nabort  \\(libc.*\ncall_abort"}};
        for (const auto& [work, signal, pattern] : crashes) {
            const auto [status, crash] = end_of_child(work);
            QVERIFY(WIFSIGNALED(status) && WTERMSIG(status) == signal);
            QCOMPARE(crash.value().signal, signal);
            const QString stack = QString::fromStdString(crash.value().stack);
            QVERIFY2(
                stack.contains(QRegularExpression(pattern, QRegularExpression::DotMatchesEverythingOption)),
                qPrintable(stack));
        }
    }

    void a_crash_is_kept_when_another_thread_exits_first() {
        QVERIFY(end_of_child(exit_while_another_thread_crashes)
                    .second.value()
                    .stack.starts_with("read_forbidden_page "));
    }

    void a_process_that_exits_records_no_crash() {
        const auto [status, crash] = end_of_child([] { return 3; });
        QVERIFY(WIFEXITED(status) && WEXITSTATUS(status) == 3 && !crash);
    }
};

REINS_TEST_SUITE(StackTracesTest)
#include "stack_traces_test.moc"
