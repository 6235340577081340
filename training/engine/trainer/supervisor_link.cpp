#include "engine/trainer/supervisor_link.h"

#include <csignal>
#include <fstream>
#include <iostream>

#include "base/process/crash_record.h"
#include "base/process/main_stack.h"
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
[[noreturn]] void end_as_orphan(const RunFolder& run) {
    std::cerr << "The supervisor is gone, so this rank ends.\n";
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
    // A scheduler signals every process of a job, and then the run should save. Only the supervisor can tell.
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) {
        if (std::signal(signal, [](int) { terminated = true; }) == SIG_IGN && signal == SIGHUP)
            std::signal(signal, SIG_IGN);
    }
    listener_ = std::jthread([this] { listen(); });
    heart_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
    vitals_ = std::jthread([this](const std::stop_token& stop) { watch_vitals(stop); });
}

SupervisorLink::~SupervisorLink() {
    closing_ = true;
    connection_.shut_down();
}

void SupervisorLink::listen() {
    while (const std::optional<Json> message = connection_.receive()) {
        auto order = message->get<Order>();
        if (order.action == Order::Action::Terminate) {
            std::signal(SIGTERM, SIG_DFL);
            std::raise(SIGTERM);
        }
        if (order.action == Order::Action::InterruptRewards) {
            interrupt_rewards();
            continue;
        }
        const std::lock_guard lock(mutex_);
        orders_.push_back(std::move(order));
        changed_.notify_all();
    }
    if (!closing_) end_as_orphan(run_);
}

// A new phase is told at once, so that a death is put in the right one.
void SupervisorLink::beat(const std::stop_token& stop) {
    while (!stop.stop_requested()) pulse::wait_for_next_phase(send_heartbeat().phase, 250ms, stop);
}

Heartbeat SupervisorLink::send_heartbeat() {
    const MemoryUse memory = on_gpu_ ? reserved_gpu_memory() : resident_memory();
    Heartbeat heartbeat = pulse::read();
    heartbeat.memory_bytes = memory.bytes;
    heartbeat.peak_memory_bytes = memory.peak_bytes;
    {
        const std::lock_guard lock(mutex_);
        heartbeat.gpu = gpu_health_;
    }
    connection_.send(rank_message("heartbeat", to_json(heartbeat)));
    return heartbeat;
}

void SupervisorLink::watch_gpu() {
    bus_id_ = cuda_runtime().bus_id();
    on_gpu_ = true;
}

// Naming a stack and asking NVML can take seconds, which must not make the rank seem silent.
void SupervisorLink::watch_vitals(const std::stop_token& stop) {
    // A little early, so that the stack is there when the supervisor calls it a stall.
    const double patience = 0.8 * launch_.config.at("health").at("stall_seconds").get<double>();
    std::optional<GpuMonitor> monitor;
    Stopwatch stopwatch;
    int64_t progress = -1;
    double still = 0;
    for (int round = 0; !stop.stop_requested(); ++round, std::this_thread::sleep_for(50ms)) {
        if (terminated.exchange(false)) connection_.send(rank_message("terminated", nullptr));

        const Heartbeat now = pulse::read();
        const bool is_stuck = std::exchange(progress, now.progress) == now.progress &&
                              now.collective.empty() && now.phase != "idle";
        const double before = still;
        still += stopwatch.lap();
        if (!is_stuck) still = 0;
        if (before <= patience && still > patience) {
            const std::string stack = main_stack();
            send_heartbeat();  // progress that is told after the stack would mark it as stale
            send("stack", stack);
        }

        if (!on_gpu_ || round % 20 != 0) continue;
        if (!monitor) monitor.emplace(bus_id_);
        const std::optional<GpuHealth> health = monitor->read();
        const std::lock_guard lock(mutex_);
        gpu_health_ = health;
    }
}

Order SupervisorLink::next_order() {
    std::unique_lock lock(mutex_);
    const auto has_order = [this] { return !orders_.empty(); };
    // The moment between two steps is no phase of its own.
    if (!changed_.wait_for(lock, 50ms, has_order)) pulse::enter_phase("idle");
    changed_.wait(lock, has_order);
    Order order = std::move(orders_.front());
    orders_.pop_front();
    return order;
}

void SupervisorLink::report(const Report& report) {
    send_heartbeat();
    connection_.send(rank_message("report", report));
}

void SupervisorLink::fail(RankFailure failure, const std::string& for_the_log) {
    std::cerr << with_real_paths(for_the_log) << '\n';
    failure.text = with_real_paths(failure.text);
    connection_.send(rank_message("failure", failure));
}

}  // namespace reins
