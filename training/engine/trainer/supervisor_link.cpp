#include "engine/trainer/supervisor_link.h"

#include <csignal>
#include <fstream>
#include <iostream>

#include "base/json/json_writer.h"
#include "base/process/crash_record.h"
#include "base/process/main_stack.h"
#include "base/text/utf8.h"
#include "engine/backends/cuda/runtime.h"
#include "engine/trainer/step/stopwatch.h"
#include "rewards/reward.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> terminated = false;

struct MemoryUse {
    int64_t bytes = 0;
    int64_t peak_bytes = 0;
};

MemoryUse reserved_gpu_memory() {
    const GpuMemory memory = cuda_runtime().memory();
    return {memory.reserved, memory.peak_reserved};
}

MemoryUse resident_memory() {
    MemoryUse use;
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
        const auto bytes = [&] { return 1024 * std::stoll(line.substr(line.find(':') + 1)); };
        if (line.starts_with("VmRSS:")) use.bytes = bytes();
        if (line.starts_with("VmHWM:")) use.peak_bytes = bytes();
    }
    return use;
}

// The supervisor cannot record its own death, so the first rank to get the run's lock does. The other ranks
// wait, because their exit would fail that rank's collective before it has written.
[[noreturn]] void exit_as_orphan(const RunFolder& run) {
    std::cerr << "The supervisor is gone, so this rank exits.\n";
    try {
        run.record_lost_supervisor(1s);
    } catch (const std::exception& error) {
        std::cerr << with_real_paths(error.what()) << '\n';
    }
    std::_Exit(1);
}

}  // namespace

SupervisorLink::SupervisorLink(Descriptor channel) : connection_(std::move(channel)) {
    const std::optional<Json> first = connection_.receive();
    if (!first) throw std::runtime_error("reins-rank is started by `reins`. See `reins --help`.");
    first->get_to(launch_);
    launch_.rendezvous = run_.file(launch_.rendezvous);
    if (!launch_.checkpoint.empty()) launch_.checkpoint = run_.file(launch_.checkpoint);
    watch_main_stack();
    record_crash_in(kRankCrashFile);
    // A job scheduler signals every process of a job, and the run should then save. Only the supervisor can
    // decide that, so the signal is forwarded.
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
        if (std::signal(signal, [](int) { terminated = true; }) == SIG_IGN && signal == SIGHUP)
            std::signal(signal, SIG_IGN);
    }
    listener_ = std::jthread([this] { listen(); });
    heartbeat_thread_ = std::jthread([this](const std::stop_token& stop) { heartbeat_loop(stop); });
    monitor_thread_ = std::jthread([this](const std::stop_token& stop) { monitor_loop(stop); });
}

SupervisorLink::~SupervisorLink() {
    closing_ = true;
    connection_.shut_down();
}

void SupervisorLink::listen() {
    while (const std::optional<Json> message = connection_.receive()) {
        auto command = message->get<RankCommand>();
        if (command.action == RankCommand::Action::Terminate) {
            std::signal(SIGTERM, SIG_DFL);
            std::raise(SIGTERM);
        }
        if (command.action == RankCommand::Action::InterruptRewards) {
            interrupt_rewards();
            continue;
        }
        const std::lock_guard lock(mutex_);
        commands_.push_back(std::move(command));
        changed_.notify_all();
    }
    if (!closing_) exit_as_orphan(run_);
}

// A new phase is reported immediately, so that a crash is attributed to the right phase.
void SupervisorLink::heartbeat_loop(const std::stop_token& stop) {
    while (!stop.stop_requested()) heartbeat::wait_for_next_phase(send_heartbeat().phase, 250ms, stop);
}

Heartbeat SupervisorLink::send_heartbeat() {
    const MemoryUse memory = on_gpu_ ? reserved_gpu_memory() : resident_memory();
    Heartbeat heartbeat = heartbeat::read();
    heartbeat.memory_bytes = memory.bytes;
    heartbeat.peak_memory_bytes = memory.peak_bytes;
    {
        const std::lock_guard lock(mutex_);
        heartbeat.gpu = gpu_health_;
    }
    send(heartbeat);
    return heartbeat;
}

void SupervisorLink::watch_gpu() {
    bus_id_ = cuda_runtime().bus_id();
    on_gpu_ = true;
}

// A separate thread, since symbolizing a stack or querying NVML can take seconds, and must not delay the
// heartbeat.
void SupervisorLink::monitor_loop(const std::stop_token& stop) {
    // Slightly early, so that the stack has arrived when the supervisor declares a stall.
    const double stack_timeout = 0.8 * launch_.config.at("health").at("stall_seconds").get<double>();
    std::optional<GpuMonitor> monitor;
    Stopwatch stopwatch;
    int64_t progress = -1;
    double stalled_seconds = 0;
    for (int round = 0; !stop.stop_requested(); ++round, std::this_thread::sleep_for(50ms)) {
        if (terminated.exchange(false)) send(RankTerminated{});

        const Heartbeat now = heartbeat::read();
        const bool is_stuck = std::exchange(progress, now.progress) == now.progress &&
                              now.collective.empty() && now.phase != "idle";
        const double before = stalled_seconds;
        stalled_seconds += stopwatch.lap();
        if (!is_stuck) stalled_seconds = 0;
        if (before <= stack_timeout && stalled_seconds > stack_timeout) {
            const std::string stack = main_stack();
            send_heartbeat();  // progress reported after the stack would mark the stack as stale
            send(RankStalled{stack});
        }

        if (!on_gpu_ || round % 20 != 0) continue;
        if (!monitor) monitor.emplace(bus_id_);
        const std::optional<GpuHealth> health = monitor->read();
        const std::lock_guard lock(mutex_);
        gpu_health_ = health;
    }
}

RankCommand SupervisorLink::next_command() {
    std::unique_lock lock(mutex_);
    const auto has_command = [this] { return !commands_.empty(); };
    // The short gap between two steps does not count as the idle phase.
    if (!changed_.wait_for(lock, 50ms, has_command)) heartbeat::enter_phase("idle");
    changed_.wait(lock, has_command);
    RankCommand command = std::move(commands_.front());
    commands_.pop_front();
    return command;
}

void SupervisorLink::report(Report report) {
    report.reward_error = repair_utf8(report.reward_error);
    send_heartbeat();
    send(std::move(report));
}

void SupervisorLink::fail(RankFailure failure, const std::string& log_text) {
    std::cerr << with_real_paths(log_text) << '\n';
    failure.text = repair_utf8(with_real_paths(failure.text));
    send(std::move(failure));
}

}  // namespace reins
