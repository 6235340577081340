// Reward functions written for TRL and verl run unchanged, in worker processes that Reins controls.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <QTemporaryDir>
#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <map>
#include <optional>
#include <set>

#include "base/process/process.h"
#include "tests/rewards/scoring.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

// Raw strings of several lines stay outside the class, where they cannot mislead moc.
namespace python_sources {

constexpr const char* kEcho = R"py(
def echo(prompts, completions, completion_ids, trainer_state, log_metric, log_extra, **columns):
    log_metric("size", len(completions))
    log_metric("size", 0)
    log_extra("got", list(zip(prompts, completions, completion_ids, columns["level"])))
    return [trainer_state.global_step / trainer_state.max_steps] * len(completions)
)py";

constexpr const char* kCallables = R"py(
from __future__ import annotations
import asyncio, dataclasses, functools, pickle, signal
from beside import FACTOR

def narrow(completions, level, factor=FACTOR):
    signal.signal(signal.SIGALRM, signal.SIG_IGN)  # only the main thread may
    return [len(c) * factor + n for c, n in zip(completions, level)]

loops = set()
async def waiting(completions, **_):
    await asyncio.sleep(0)
    loops.add(asyncio.get_running_loop())
    return [len(loops)] * len(completions)

@dataclasses.dataclass
class Scorer:
    value: int
    def __call__(self, completions):
        return [pickle.loads(pickle.dumps(self)).value for _ in completions]

instance = Scorer(7)
bound = functools.partial(narrow, factor=100)
)py";

constexpr const char* kValues = R"py(
import array, fractions
class Tensor:
    def tolist(self): return [2.5]
def values(completions):
    if len(completions) == 1: return array.array("f", [0.25])
    extras = {"reward": 3, "ok": True, "note": "\ud800", "odd": float("inf"), "t": Tensor()}
    return (True, fractions.Fraction(1, 2), Tensor(), extras, float("nan"), None)
)py";

constexpr const char* kVerl = R"py(
def compute_score(data_source, solution_str, ground_truth, extra_info=None, bonus=0):
    return {"score": (solution_str == ground_truth) + bonus, "from": data_source, "index": extra_info["index"]}
def older(solution_str, ground_truth, method="strict"):
    return float(solution_str == ground_truth)
def renamed(model_output, ground_truth):
    return model_output != ground_truth
def batch(data_sources, solution_strs, ground_truths, extra_infos):
    return [len(solution_strs) * (s == g) for s, g in zip(solution_strs, ground_truths)]
)py";

constexpr const char* kNoisy = R"py(
import os, subprocess, sys
print('{"scores": []}')
def compute_score(solution_str, **_):
    print("from print \u00e9")
    os.write(1, b"from a descriptor\n")
    subprocess.run(["echo", "from a child"])
    # The worker has 3 for its channel, and 4 for its stack.
    held = [fd for fd in range(5, 200) if os.path.exists(f"/proc/self/fd/{fd}")]
    own_session = os.getsid(0) == os.getppid()
    return {"score": 1, "seen": [sys.stdin.read(), os.readlink("/proc/self/fd/0"), held, own_session]}
)py";

constexpr const char* kMisbehaving = R"py(
import os, pathlib, re, signal, subprocess, time
def unruly(completions, pause=0):
    if "spin" in completions:
        child = subprocess.Popen(["sleep", "100"], start_new_session=True)
        pathlib.Path(__file__).with_name("pids").write_text(f"{os.getpid()} {child.pid} {os.getppid()}\n")
        re.match("(a*)*b", "a" * 100)
    if "exit" in completions: os._exit(3)
    if "killed" in completions: os.kill(os.getpid(), signal.SIGKILL)
    if "raise" in completions: raise KeyError("mine")
    time.sleep(pause)
    return [{"score": len(c), "pid": os.getpid()} for c in completions]
)py";

constexpr const char* kForking = R"py(
import os, sys
def forking(completions):
    if (child := os.fork()) == 0: sys.exit(4)
    return [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])]
)py";

}  // namespace python_sources

class PythonRewardTest : public QObject {
    Q_OBJECT

    std::optional<QTemporaryDir> folder_;

    fs::path path(const std::string& name) const { return fs::path(folder_->path().toStdString()) / name; }

    RewardConfig python(const std::string& source, const Json& more = Json::object(),
                        const std::string& name = "mine.py") {
        write_file_atomically(path(name), source);
        return reward_config({{"type", "python"}, {"name", "f"}, {"file", path(name)}, {"workers", 1}}, more);
    }

    // How many of the processes that the spinning function recorded are alive; -1 until it has recorded them.
    int live_processes() const {
        std::ifstream file(path("pids"));
        std::array<int, 3> pids{};
        if (!(file >> pids[0] >> pids[1] >> pids[2])) return -1;
        return std::ranges::count_if(pids, [](int pid) { return process_state(pid) != ProcessState::Gone; });
    }

private slots:
    void init() { folder_.emplace(); }

    void a_trl_function_gets_whole_groups_with_their_columns() {
        const Json chat = Json::array({{{"role", "user"}, {"content", "Hi"}}});
        const std::vector<RewardInput> inputs = {
            {"p", "a", {{"level", 1}}, {5, 6}, 0, 3},
            {"p", "b", {{"level", 1}}, {7}, 0, 3},
            {"<s>Hi", "c", {{"level", 2}, {kChatColumn, chat}}, {}, 1, 3}};
        const std::vector<Scores> scores =
            reward_set(python(python_sources::kEcho), {.steps = 8}).score(inputs);
        QCOMPARE(totals(scores), "0.25 0.25 0.25");
        QCOMPARE(json_text(scores[1].columns.at("f/got")), R"(["p","b",[7],1])");
        QCOMPARE(json_text(scores[2].columns.at("f/got")),
                 R"([[{"role":"user","content":"Hi"}],[{"role":"assistant","content":"c"}],[],2])");
        QCOMPARE(scores[0].metrics.at("f/size"), 1.0);
        QCOMPARE(scores[2].metrics.at("f/size"), 0.5);
    }

    void a_function_may_fork() {
        QCOMPARE(totals(reward_set(python(python_sources::kForking, {{"timeout_seconds", 20}}))
                            .score(samples({"a"}))),
                 "4");
    }

    void any_callable_gets_only_the_arguments_that_it_accepts() {
        write_file_atomically(path("beside.py"), "FACTOR = 10");
        for (const auto& [function, expected] : std::map<std::string, QString>{
                 {"narrow", "11 21"}, {"waiting", "1 1"}, {"instance", "7 7"}, {"bound", "101 201"}}) {
            const RewardConfig config = python(python_sources::kCallables, {{"function", function}});
            check_reward(config);
            QCOMPARE(totals(reward_set(config).score(samples({"a", "bb"}, 1, {{"level", 1}, {"x", 0}}))),
                     expected);
        }
        QVERIFY(!fs::exists(path("__pycache__")));
    }

    void a_file_may_be_in_a_package_or_share_a_librarys_name() {
        const std::string twin = "from statistics import mean\ndef f(completions): return [mean([1, 2])]";
        QCOMPARE(totals(reward_set(python(twin, Json::object(), "statistics.py")).score(samples({"a"}))),
                 "1.5");
        fs::create_directory(path("package"));
        write_file_atomically(path("package/parts.py"), "X = 4");
        const std::string member =
            "\xEF\xBB\xBF"
            "from .parts import X\r\ndef f(completions):\r\n return [X]\r\n";
        QCOMPARE(totals(reward_set(python(member, Json::object(), "package/r.py")).score(samples({"a"}))),
                 "4");
    }

    void every_kind_of_number_is_a_score_and_extras_are_kept() {
        const std::vector<Scores> scores =
            reward_set(python(python_sources::kValues)).score(samples(std::vector<std::string>(7), 6));
        QCOMPARE(totals(scores), "1 0.5 2.5 3 nan nan 0.25");
        QCOMPARE(json_text(scores[3].columns), R"({"f/ok":true,"f/note":"?","f/odd":null,"f/t":[2.5]})");
        QCOMPARE(scores[3].metrics.at("f/ok"), 1.0);
        VERIFY_CONTAINS(scores[4].failures[0], "it returned nan");
        VERIFY_CONTAINS(scores[5].failures[0], "it returned None");
    }

    void verl_functions_get_the_ground_truth() {
        const std::vector<RewardInput> inputs = samples({"18", "17"}, 2,
                                                        {{"data_source", "gsm8k"},
                                                         {"reward_model", {{"ground_truth", "18"}}},
                                                         {"extra_info", {{"index", 4}}}});
        const std::vector<Scores> scores =
            reward_set(python(python_sources::kVerl, {{"arguments", {{"bonus", 10}}}})).score(inputs);
        QCOMPARE(totals(scores), "11 10");
        QCOMPARE(json_text(scores[0].columns), R"({"f/from":"gsm8k","f/index":4})");
        for (const auto& [function, expected] :
             std::map<std::string, QString>{{"older", "1 0"}, {"renamed", "0 1"}, {"batch", "2 0"}})
            QCOMPARE(
                totals(reward_set(python(python_sources::kVerl, {{"function", function}})).score(inputs)),
                expected);
    }

    void output_goes_to_the_log_and_nothing_is_inherited() {
        const Descriptor inheritable(::fcntl(STDERR_FILENO, F_DUPFD, 100));
        ::dup2(open_file(path("log"), O_WRONLY | O_CREAT | O_APPEND).get(), STDERR_FILENO);
        std::vector<Scores> scores;
        const std::string refusal =
            refusal_of([&] { scores = reward_set(python(python_sources::kNoisy)).score(samples({"a"})); });
        ::dup2(inheritable.get(), STDERR_FILENO);
        VERIFY_CONTAINS(refusal, "accepted");
        QCOMPARE(json_text(scores.at(0).columns.at("f/seen")), R"(["","/dev/null",[],true])");
        VERIFY_CONTAINS(read_file(path("log")), "from print é\nfrom a descriptor\nfrom a child\n");
    }

    void workers_persist_and_share_the_groups() {
        RewardSet set = reward_set(
            python(python_sources::kMisbehaving, {{"workers", 3}, {"arguments", {{"pause", 0.05}}}}));
        std::set<int> pids;
        for (int step = 0; step < 2; ++step) {
            const std::vector<Scores> scores =
                set.score(samples({"a", "bb", "ccc", "", std::string(900'000, 'x')}));
            QCOMPARE(totals(scores), "1 2 3 0 900000");
            for (const Scores& one : scores) pids.insert(one.columns.at("f/pid").get<int>());
        }
        QCOMPARE(pids.size(), size_t{3});
    }

    void a_timeout_costs_one_group_and_kills_its_child_processes() {
        const std::string slow_import = std::string(python_sources::kMisbehaving) + "time.sleep(2.2)";
        RewardSet set = reward_set(python(slow_import, {{"timeout_seconds", 2}}));
        write_file_atomically(path("mine.py"), "raise SystemExit");
        const std::vector<Scores> scores = set.score(samples({"a", "b", "c", "spin", "ee", "f"}, 2));
        QCOMPARE(totals(scores), "1 1 nan nan 2 1");
        VERIFY_CONTAINS(scores[2].failures[0], "the call took over 2 s");
        QCOMPARE(live_processes(), 0);
    }

    void a_crash_costs_only_its_call() {
        RewardSet set = reward_set(python(python_sources::kMisbehaving, {{"fallback", -1}}));
        const std::vector<Scores> scores = set.score(samples({"exit", "a", "killed", "bb"}));
        QCOMPARE(totals(scores), "-1 1 -1 2");
        VERIFY_CONTAINS(scores[0].failures[0], "exited with status 3");
        VERIFY_CONTAINS(scores[2].failures[0], "signal 9");
    }

    void no_worker_outlives_a_killed_rank() {
        const RewardConfig config = python(python_sources::kMisbehaving);
        const int rank = ::fork();
        if (rank == 0) {
            refusal_of([&] { reward_set(config).score(samples({"spin"})); });
            ::_exit(0);
        }
        const bool spins = QTest::qWaitFor([&] { return live_processes() == 3; }, 30'000);
        ::kill(rank, SIGKILL);
        ::waitpid(rank, nullptr, 0);
        QVERIFY(spins);
        QTRY_COMPARE(live_processes(), 0);
    }

    void an_idle_worker_exits_cleanly() {
        reward_set(
            python("import atexit\natexit.register(open, __file__ + '.done', 'w')\ndef f(completions): 0"));
        QVERIFY(fs::exists(path("mine.py.done")));
    }

    void an_exception_breaks_the_reward_with_its_traceback() {
        RewardSet set = reward_set(
            python(python_sources::kMisbehaving, {{"workers", 2}, {"arguments", {{"pause", 0.3}}}}));
        const std::string message = broken_reward_error([&] { set.score(samples({"long", "raise"})); });
        VERIFY_CONTAINS(message, "\"f\" is broken. unruly() raised an exception:\nTraceback");
        VERIFY_CONTAINS(message, "mine.py\", line 10, in unruly");
        VERIFY_CONTAINS(message, "KeyError: 'mine'");
        QVERIFY(message.find("reins_") == std::string::npos);
        QCOMPARE(totals(set.score(samples({"a", "bb"}))), "1 2");
    }

    void a_wrong_return_breaks_the_reward() {
        RewardSet set = reward_set(python("def f(completions): return eval(completions[0])"));
        VERIFY_BROKEN(set.score(samples({"[1, 2]"})), "returned 2 values for 1 completions");
        VERIFY_BROKEN(set.score(samples({"None"})), "returned None, which is not a list");
        VERIFY_BROKEN(set.score(samples({"['1']"})), "returned '1' as a score");
        VERIFY_BROKEN(set.score(samples({"[{'acc': 1}]"})), "returned {'acc': 1} as a score");
    }

    void a_file_that_cannot_be_imported_is_refused_at_the_start() {
        const std::string function = "\ndef f(completions): 0";
        VERIFY_REFUSED(reward_set(python("import no_such_package" + function)),
                       "No module named 'no_such_package'");
        VERIFY_REFUSED(reward_set(python("import os; os._exit(5)" + function)),
                       "exited with status 5 before");
    }

    void a_check_finds_errors_without_running_the_file() {
        const std::string source =
            "open(__file__ + '.ran', 'w')\ndef a(completions, level): 0\ndef helper(x): 0\n";
        const RewardConfig config = python(source);
        check_reward(config);
        check_reward_input(config, {.columns = {{"level", nullptr}}});
        VERIFY_REFUSED(check_reward_input(config, {}), "a() needs level");
        VERIFY_REFUSED(check_reward_input(python(source, {{"answer_column", "gold"}}), {}),
                       "column \"gold\"");
        VERIFY_REFUSED(check_reward(python(source + "def b(completions): 0")), "Set it to one of a, b.");
        VERIFY_REFUSED(check_reward(python(source + "def b(:")), "mine.py, line 4 is not valid Python");
        VERIFY_REFUSED(check_reward(python(source, {{"function", "c"}})), "has no function c.");
        VERIFY_REFUSED(check_reward(python(source, {{"function", "helper"}})),
                       "neither TRL's signature nor verl's");
        VERIFY_REFUSED(check_reward(python(source, {{"arguments", {{"z", 1}}}})),
                       "arguments: z is not a parameter");
        VERIFY_REFUSED(check_reward(python(source, {{"file", path("gone.py")}})), "gone.py cannot be read");
        VERIFY_REFUSED(check_reward(python(source, {{"interpreter", path("python")}})),
                       "rewards[0].interpreter: ");
        QVERIFY(!fs::exists(path("mine.py.ran")));
    }
};

REINS_TEST_SUITE(PythonRewardTest)
#include "python_reward_test.moc"
