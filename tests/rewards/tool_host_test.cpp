// Users' tools, environments and agents run unchanged, and a failure ends only its own episode.
#include "rewards/environments/tool_host.h"

#include <QFloat16>  // QCOMPARE of Json considers it, and needs the complete type
#include <csignal>
#include <map>
#include <set>

#include "base/process/process.h"
#include "tests/rewards/scoring.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

// Raw strings of several lines stay outside the class, where they cannot mislead moc.
namespace tool_sources {

constexpr const char* kValues = R"py(
import os, subprocess
class Unprintable:
    def __str__(self): raise ValueError("no text")
def value(source: str):
    """Evaluates.

    Args:
        source: Python.
    """
    return eval(source)
)py";

constexpr const char* kAsync = R"py(
import asyncio, signal
class Meeting:
    def reset(self, **row):
        self.loops = getattr(self, "loops", set())
        self.arrived = 0
    async def meet(self):
        """Returns once another call has begun too."""
        self.loops.add(asyncio.get_running_loop())
        self.arrived += 1
        while self.arrived < 2: await asyncio.sleep(0)
        return len(self.loops)
    async def fail(self):
        """Raises."""
        raise KeyError("k")
    def plain(self):
        """Needs the main thread, and no running loop."""
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        return asyncio.run(asyncio.sleep(0, "own loop"))
    @property
    def unset(self): raise RuntimeError
)py";

constexpr const char* kRandom = R"py(
import os, random
random.seed(0)
shared = random.Random(0)
class Dice:
    def reset(self, **row): return f"{random.random()} {shared.random()} {os.getpid()}"
)py";

constexpr const char* kThreads = R"py(
from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
def pooled():
    """Uses the thread that the import started."""
    return pool.submit(str, "ran").result()
)py";

constexpr const char* kOpenFile = R"py(
source = open(__file__, "rb", buffering=0)
class Reader:
    def reset(self, **row): return source.read(7).decode()
)py";

constexpr const char* kChildren = R"py(
import os, subprocess, time
class Parent:
    def reset(self, **row):
        children = [subprocess.Popen(["sleep", "600"], start_new_session=own).pid for own in (False, True)]
        return " ".join(map(str, [os.getpid(), *children]))
    def fork_and_exit(self):
        """Leaves a child that has all its descriptors."""
        if os.fork() == 0: time.sleep(600)
        os._exit(3)
    def fork(self):
        """Returns twice."""
        child = os.fork()
        return child and os.waitpid(child, 0)[1]
)py";

constexpr const char* kCleanup = R"py(
log = open(__file__ + ".log", "a")
class Tidy:
    def reset(self, **row): log.write("reset ")
    def __del__(self): log.write("deleted")
)py";

constexpr const char* kScript = R"py(
from trl import GRPOConfig, GRPOTrainer
arguments = GRPOConfig()
arguments.seed = 1
ANSWER = 42
def answer():
    """Answers."""
    return ANSWER
trainer = GRPOTrainer(args=arguments, tools=[answer])
trainer.train()
raise SystemExit("pushed to the hub")
)py";

constexpr const char* kBoard = R"py(
import dataclasses, enum, threading
class Status(enum.Enum):
    WON = 1
@dataclasses.dataclass
class Move:
    square: int
class Client:
    def __init__(self): self.lock, self.calls = threading.Lock(), 0
    def ping(self):
        self.calls += 1
        return self.calls
class Base: pass
class Board(Base):
    def reset(self, square, **row):
        self.moves, self.status, self.clients = [Move(square)], Status.WON, [Client()]
    def _scaled(self, by=1): return self.moves[0].square * by
    async def _later(self): return "awaited"
    def _fails(self): raise ZeroDivisionError("inside")
    def _dies(self): __import__("os")._exit(1)
    @property
    def last(self): return self.moves[-1]

async def inspects(completions, environments, **kwargs):
    for env in environments:
        assert isinstance(env, Board) and isinstance(env, Base) and not isinstance(env, Client)
        assert type(env).__name__ == "Board" and not callable(env) and env in {env}
        assert env.status is Status.WON and dataclasses.asdict(env.last) == {"square": env.moves[0].square}
        assert [client.ping() + client.ping() for client in env.clients] == [3] and len(env.clients) == 1
        assert await env._later() == "awaited" and getattr(env, "absent", 5) == 5 and "moves" in vars(env)
        env.note = "set"
        assert env.note == "set"
        try: env._fails()
        except ZeroDivisionError as error: assert str(error) == "inside"
        else: assert False
    return [env._scaled(by=10) + len(turns) for env, turns in zip(environments, completions)]
def dies(environments): return [env._dies() for env in environments]
def by_key(completions, **kwargs): return [0 for _ in kwargs["environments"]]
)py";

constexpr const char* kElsewhere = R"py(
def reward(environments, **kwargs):
    return [env.moves[0].square + env.status.value for env in environments]
)py";

}  // namespace tool_sources

namespace tool_hosts {

EnvironmentConfig tools_in(const fs::path& file, std::vector<std::string> tools = {}) {
    return {.file = (fs::path(REINS_SOURCE_DIR) / "tests/environments" / file).string(),
            .tools = std::move(tools),
            .python = "python3",
            .timeout_seconds = 60,
            .max_result_characters = 200};
}

EnvironmentConfig factory_in(const fs::path& file, const std::string& factory) {
    EnvironmentConfig config = tools_in(file);
    config.factory = factory;
    return config;
}

Json tool_call(const std::string& name, const Json& arguments = Json::object()) {
    return {{"name", name}, {"arguments", arguments}};
}

// A host whose requests wait for their replies.
struct WaitingHost {
    explicit WaitingHost(const EnvironmentConfig& config) : host(make_tool_host(config, {})) {}

    std::map<int64_t, HostReply> replies(size_t count) const {
        std::map<int64_t, HostReply> all;
        while (all.size() < count) {
            const std::vector<HostReply> some = host->poll(std::chrono::seconds(100));
            if (some.empty()) throw std::runtime_error("No reply came.");
            for (const HostReply& reply : some) all[reply.episode] = reply;
        }
        return all;
    }
    HostReply reset(int64_t episode, const Json& row = Json::object()) const {
        host->reset(episode, row);
        return replies(1).at(episode);
    }
    HostReply call(int64_t episode, const std::vector<Json>& calls) const {
        host->call(episode, calls);
        return replies(1).at(episode);
    }
    HostReply finish(int64_t episode) const {
        host->finish(episode);
        return replies(1).at(episode);
    }
    QString observation(int64_t episode, const Json& row = Json::object()) const {
        return QString::fromStdString(reset(episode, row).value.at("observation"));
    }

    std::unique_ptr<ToolHost> host;
};

// Each result as "name: content [failure]".
QStringList shown_results(const HostReply& reply) {
    QStringList shown;
    for (const Json& result : reply.value) {
        const std::string failure = result.at("failure");
        shown << QString::fromStdString(fmt::format("{}: {}{}", result.at("name").get<std::string>(),
                                                    result.at("content").get<std::string>(),
                                                    failure.empty() ? "" : " [" + failure + "]"));
    }
    return shown;
}

QString schema_names(const Json& schemas) {
    QStringList names;
    for (const Json& schema : schemas) names << QString::fromStdString(schema.at("function").at("name"));
    return names.join(' ');
}

bool is_process_gone(const QString& pid) {
    return process_state(pid.toInt()) == ProcessState::Gone;
}

}  // namespace tool_hosts

using namespace tool_hosts;

class ToolHostTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

    static RewardSet python_reward(const fs::path& file, const std::string& function) {
        return reward_set(reward_config(
            {{"type", "python"}, {"name", "f"}, {"file", file}, {"function", function}, {"workers", 1}}));
    }

private slots:
    void exceptions_wrong_arguments_and_unknown_tools_give_trls_results() {
        const WaitingHost tools(tools_in("calculator.py", {"slow_add", "add", "divide"}));
        QCOMPARE(schema_names(tools.reset(0).value.at("tools")), "slow_add add divide");
        const HostReply reply =
            tools.call(0, {tool_call("slow_add", {{"a", 1}, {"b", 1}}),
                           tool_call("add", {{"a", 2}, {"b", 3}}), tool_call("divide", {{"a", 1}, {"b", 0}}),
                           tool_call("multiply"), tool_call("slow_add", {{"a", 1}})});
        QCOMPARE(shown_results(reply),
                 QStringList({"add: 5", "divide: {'error': 'division by zero'} [exception]",
                              "multiply: {'error': 'Tool multiply not found.'} [unknown_tool]",
                              ("slow_add: {'error': \"slow_add() missing 1 required positional argument: "
                               "'b'\"} [exception]"),
                              "slow_add: 2"}));
        QCOMPARE(reply.failure, "");
        VERIFY_CONTAINS(tools.call(0, {tool_call("add", "text")}).value.dump(), "must be a mapping");
        QVERIFY(tools.finish(0).value.at("reward").is_null());
        QVERIFY(!tools.host->description().has_reward);
    }

    void any_return_value_becomes_valid_text_of_limited_size() {
        const WaitingHost tools(tools_in(folder_.write("values.py", tool_sources::kValues), {"value"}));
        const auto result = [&](const char* source) {
            return tools.call(0, {tool_call("value", {{"source", source}})}).value.at(0);
        };
        QCOMPARE(result("None").at("content"), "None");
        QCOMPARE(result("{'a': (True, float('nan'), b'x')}").at("content"), "{'a': (True, nan, b'x')}");
        QCOMPARE(result("[('a', 1)]").at("content"), "[('a', 1)]");
        QCOMPARE(json_text(result("[('a', 1)]").at("items")), "[[\"a\",1]]");
        QCOMPARE(result("[{'type': 'text', 'text': 'block'}]").at("content"), "block");
        QCOMPARE(result("'a' + chr(0xd800) + chr(0)").at("content"), std::string("a?\0", 3));
        QCOMPARE(result("Unprintable()").at("content"), "{'error': 'no text'}");
        QCOMPARE(result("print('{}', chr(0xd800)) or os.write(1, b'{}') + len(os.read(0, 9))").at("content"),
                 "2");
        QCOMPARE(result("'x' * 200").at("truncated"), false);
        const Json flood = result("'x' * 10**7");
        QCOMPARE(flood.at("content"), std::string(200, 'x') + "\n[truncated]");
        QCOMPARE(flood.at("truncated"), true);
    }

    void async_calls_run_together_on_a_loop_that_outlasts_the_episode() {
        const WaitingHost tools(factory_in(folder_.write("meeting.py", tool_sources::kAsync), "Meeting"));
        for (int step = 0; step < 2; ++step) {
            QCOMPARE(schema_names(tools.reset(0).value.at("tools")), "fail meet plain");
            QCOMPARE(shown_results(tools.call(
                         0, {tool_call("meet"), tool_call("fail"), tool_call("meet"), tool_call("plain")})),
                     QStringList(
                         {"plain: own loop", "meet: 1", "fail: {'error': \"'k'\"} [exception]", "meet: 1"}));
            tools.host->release();
        }
    }

    void a_row_chooses_its_environment_and_each_episode_has_its_own() {
        const WaitingHost tools(factory_in("guessing.py", "GAMES"));
        QCOMPARE(schema_names(tools.host->description().schemas), "guess increment");
        QVERIFY(tools.host->description().has_reward);
        for (const int episode : {0, 1})
            QCOMPARE(tools.observation(episode, {{"environment", "guess"}, {"secret", episode}}),
                     " Guess my number.");
        QCOMPARE(schema_names(tools.reset(2, {{"environment", "count"}}).value.at("tools")), "increment");
        const Json guess = tool_call("guess", {{"number", 1}});
        QCOMPARE(shown_results(tools.call(0, {guess})).at(0), "guess: lower");
        QCOMPARE(shown_results(tools.call(1, {guess})).at(0), "guess: correct");
        QCOMPARE(tools.call(2, {guess}).value.at(0).at("failure"), "unknown_tool");
        QCOMPARE(tools.call(1, {tool_call("get_reward")}).value.at(0).at("failure"), "unknown_tool");
        QCOMPARE(tools.finish(0).value.at("reward"), 0);
        QCOMPARE(tools.finish(1).value.at("reward"), 1);
        QVERIFY(tools.finish(2).value.at("reward").is_null());
        QCOMPARE(tools.reset(3, {{"environment", "chess"}}).detail,
                 "The row's `environment` is \"chess\". Set it to one of guess, count.");
    }

    void verl_tools_keep_their_names_schemas_and_results() {
        const WaitingHost tools(tools_in("verl_tools.py", {"weather", "lookup"}));
        QCOMPARE(tools.host->description().schemas.at(1).at("function").at("parameters").at("properties"),
                 Json({{"words", {{"type", "array"}, {"description", "The words."}}}}));
        QCOMPARE(shown_results(tools.call(0, {tool_call("weather", {{"city", "Köln"}}),
                                              tool_call("lookup", {{"words", Json::array({"a", "b"})}})})),
                 QStringList({"weather: {\"city\": \"Köln\", \"sunny\": true}", "lookup: a b"}));
    }

    void an_agent_is_new_in_each_episode_and_reports_each_step() {
        EnvironmentConfig config = tools_in("agent.py");
        config.agent = "AgentExecutor";
        const WaitingHost agent(config);
        const auto step = [&](const char* action) {
            agent.host->agent_step(0, {{"observation_text", "Q"}, {"action_text", action}, {"label", 7}});
            return agent.replies(1).at(0).value;
        };
        for (int episode = 0; episode < 2; ++episode) {
            QCOMPARE(agent.observation(0, {{"observation", "Q"}, {"label", 7}}), "Q");
            QCOMPARE(step("6").at("feedback"), "\nTry again.\n");
            const Json last = step("7");
            QCOMPARE(last.at("done"), true);
            QCOMPARE(last.at("logs").at("turns"), 2);
            QCOMPARE(last.at("reward"), 1);
            agent.host->release();
        }
    }

    void a_crash_ends_only_its_episode() {
        const WaitingHost tools(tools_in("failing.py", {"ALL"}));
        int64_t episode = 0;
        for (const auto& [tool, how] :
             std::map<std::string, std::string>{{"segfaults", "was ended by signal 11"},
                                                {"exits", "exited with status 7"},
                                                {"quits", "exited with status 5"},
                                                {"killed", "was ended by signal 9"}}) {
            const HostReply reply = tools.call(++episode, {tool_call("works"), tool_call(tool)});
            QCOMPARE(reply.failure, "crash");
            VERIFY_CONTAINS(reply.detail, fmt::format("{}() crashed: its Python process {}", tool, how));
            QCOMPARE(shown_results(reply).at(0), "works: fine");
            QCOMPARE(reply.value.at(1).at("failure"), "crash");
            QCOMPARE(shown_results(tools.call(0, {tool_call("works")})).at(0), "works: fine");
        }
    }

    void a_hang_ends_at_the_timeout() {
        EnvironmentConfig config = tools_in("failing.py", {"ALL"});
        config.timeout_seconds = 1;
        const WaitingHost tools(config);
        const std::vector<std::string> hanging = {"hangs", "spins", "awaits_forever"};
        for (int i = 0; i < 3; ++i) tools.host->call(i, Json::array({tool_call(hanging[i])}));
        for (const auto& [episode, reply] : tools.replies(3)) {
            QCOMPARE(reply.failure, "timeout");
            QCOMPARE(reply.detail, hanging[episode] + "() took over 1 s.");
            QCOMPARE(reply.value.size(), 1U);
        }
        QCOMPARE(shown_results(tools.call(3, {tool_call("works")})).at(0), "works: fine");
    }

    void a_slow_tool_is_named_delays_no_other_episode_and_is_dropped_on_release() {
        const WaitingHost tools(tools_in("failing.py", {"ALL"}));
        tools.host->call(0, Json::array({tool_call("works"), tool_call("hangs")}));
        QTRY_VERIFY_WITH_TIMEOUT(tools.host->poll({}).empty() && tools.host->slowest_tool() == "hangs",
                                 60'000);
        QCOMPARE(shown_results(tools.call(1, {tool_call("works")})).at(0), "works: fine");
        tools.host->release();
        QCOMPARE(tools.host->slowest_tool(), "");
        QCOMPARE(shown_results(tools.call(0, {tool_call("works")})), QStringList("works: fine"));
    }

    void a_failure_in_reset_or_get_reward_has_its_cause_and_spares_the_other_instances() {
        const WaitingHost tools(factory_in("failing.py", "Fragile"));
        tools.reset(0);
        const HostReply raised = tools.reset(1, {{"fails_in", "reset"}});
        QCOMPARE(raised.failure, "exception");
        VERIFY_CONTAINS(raised.detail, "in _reach");
        QCOMPARE(tools.reset(2, {{"fails_in", "reset"}, {"how", "exits"}}).failure, "crash");
        tools.reset(3, {{"fails_in", "get_reward"}});
        VERIFY_CONTAINS(tools.finish(3).detail, "ValueError: it's broken");
        QCOMPARE(tools.finish(0).value.at("reward"), 1);
    }

    void hundreds_of_instances_differ_at_random_and_are_reused() {
        constexpr int count = 300;
        const WaitingHost tools(factory_in(folder_.write("dice.py", tool_sources::kRandom), "Dice"));
        std::set<QString> numbers;
        std::set<QString> pids;
        for (int step = 0; step < 2; ++step) {
            for (int episode = 0; episode < count; ++episode) tools.host->reset(episode, Json::object());
            for (const auto& [episode, reply] : tools.replies(count)) {
                const QStringList parts = QString::fromStdString(reply.value.at("observation")).split(' ');
                numbers.insert({parts[0], parts[1]});
                pids.insert(parts[2]);
            }
            tools.host->release();
        }
        QCOMPARE(std::ssize(numbers), 4 * count);
        QCOMPARE(std::ssize(pids), count);
    }

    void a_seed_decides_an_episodes_random_numbers() {
        const WaitingHost tools(factory_in(folder_.write("dice.py", tool_sources::kRandom), "Dice"));
        const auto roll = [&](int64_t episode, uint64_t seed) {
            tools.host->seed(episode, seed);
            return tools.observation(episode).section(' ', 0, 1);
        };
        QCOMPARE(roll(0, UINT64_MAX), roll(1, UINT64_MAX));
        QVERIFY(roll(2, 1) != roll(3, 2));
    }

    void each_process_gets_its_own_threads_and_files_from_the_import() {
        const WaitingHost threads(tools_in(folder_.write("threads.py", tool_sources::kThreads), {"pooled"}));
        QCOMPARE(shown_results(threads.call(0, {tool_call("pooled")})).at(0), "pooled: ran");
        const WaitingHost files(factory_in(folder_.write("reader.py", tool_sources::kOpenFile), "Reader"));
        for (const int episode : {0, 1}) QCOMPARE(files.observation(episode), "\nsource");
    }

    void children_end_with_a_crashed_episode_or_with_the_host() {
        WaitingHost tools(factory_in(folder_.write("parent.py", tool_sources::kChildren), "Parent"));
        const QStringList crashing = tools.observation(0).split(' ');
        const QStringList living = tools.observation(1).split(' ');
        QCOMPARE(shown_results(tools.call(1, {tool_call("fork")})), QStringList("fork: 0"));
        QCOMPARE(tools.call(0, {tool_call("fork_and_exit")}).failure, "crash");
        QTRY_VERIFY_WITH_TIMEOUT(is_process_gone(crashing[1]), 60'000);
        QVERIFY(std::ranges::none_of(living, is_process_gone));
        tools.host.reset();
        QTRY_VERIFY_WITH_TIMEOUT(std::ranges::all_of(crashing + living, is_process_gone), 60'000);
    }

    void an_instance_that_is_killed_between_calls_is_a_crash_and_is_replaced() {
        const WaitingHost tools(factory_in(folder_.write("parent.py", tool_sources::kChildren), "Parent"));
        ::kill(tools.observation(0).section(' ', 0, 0).toInt(), SIGKILL);
        QCOMPARE(tools.finish(0).failure, "crash");
        ::kill(tools.observation(1).section(' ', 0, 0).toInt(), SIGKILL);
        tools.host->release();
        QCOMPARE(tools.reset(0).failure, "");
    }

    void instances_are_destroyed_and_files_flushed_at_the_end() {
        WaitingHost(factory_in(folder_.write("tidy.py", tool_sources::kCleanup), "Tidy")).reset(0);
        QCOMPARE(read_file(folder_ / "tidy.py.log"), "reset deleted");
    }

    void a_training_script_gives_its_tools_without_training() {
        folder_.write("script/trl.py", "def GRPOConfig(): raise SystemExit\nGRPOTrainer = GRPOConfig\n");
        const WaitingHost tools(
            tools_in(folder_.write("script/train.py", tool_sources::kScript), {"answer"}));
        QCOMPARE(shown_results(tools.call(0, {tool_call("answer")})).at(0), "answer: 42");
    }

    void a_broken_file_gives_the_cause_and_the_fix() {
        const auto load = [&](const char* source) {
            return make_tool_host(factory_in(folder_.write("broken.py", source), "Game"), {});
        };
        VERIFY_BROKEN(load("\n1 / 0"), "broken.py\", line 2");
        VERIFY_BROKEN(load("import absent_package"), "Install what is missing for");
        VERIFY_BROKEN(load("import os; os._exit(0)"), "crashed or exited while it imported");
        VERIFY_BROKEN(load("def Game(): raise OSError('no server')"), "OSError: no server");
        VERIFY_REFUSED(load("def ("), "line 1 is not valid Python");
        VERIFY_REFUSED(load("class Game: pass"), "environment.factory: The environment Game has no reset().");
        VERIFY_REFUSED(load("class Game:\n def reset(self): pass\n def close(self): pass"), "call it _close");
        VERIFY_REFUSED(make_tool_host(tools_in("calculator.py", {"sum"}), {}), "Choose from add, multiply");
        VERIFY_BROKEN(make_tool_host(tools_in(folder_.write("slow.py", "import time; time.sleep(600)")),
                                     {.import_seconds = 0.2}),
                      "took over 0.2 s");
        EnvironmentConfig config = tools_in("calculator.py", {"add"});
        config.python = "false";
        VERIFY_REFUSED(make_tool_host(config, {}), "environment.interpreter: false exited with status 1");
    }

    void a_reward_uses_the_live_instances_as_its_own_objects() {
        const fs::path file = folder_.write("board.py", tool_sources::kBoard);
        const WaitingHost tools(factory_in(file, "Board"));
        std::vector<RewardInput> inputs = samples({"a", "b"}, 2);
        for (const int i : {0, 1}) {
            inputs[i].environment =
                tools.reset(i, {{"square", i + 1}}).value.at("instance").get<std::string>();
            inputs[i].turns = Json(3, {{"role", "assistant"}, {"content", "x"}});
        }
        QCOMPARE(totals(python_reward(file, "inspects").score(inputs)), "13 23");
        QCOMPARE(totals(python_reward(folder_.write("other/reward.py", tool_sources::kElsewhere), "reward")
                            .score(inputs)),
                 "2 3");
        VERIFY_CONTAINS(python_reward(file, "dies").score(inputs).at(0).failures.at(0), "process ended");
        for (const char* function : {"inspects", "by_key"})
            VERIFY_BROKEN(python_reward(file, function).score(samples({"a"})), "have no live instances");
    }
};

REINS_TEST_SUITE(ToolHostTest)
#include "tool_host_test.moc"
