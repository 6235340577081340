#include "rank/supervisor_link.h"

#include <fstream>
#include <iostream>

#include "contract/pulse.h"
#include "contract/run_folder.h"

namespace reins {
namespace {

using namespace std::chrono_literals;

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

// The supervisor cannot record its own death, so the first rank to get the run's lock does.
[[noreturn]] void end_as_orphan(const RunFolder& run) {
    std::cerr << "The supervisor is gone, so this rank ends.\n";
    try {
        for (int tries = 0; tries < 20 && run.is_locked(); ++tries) std::this_thread::sleep_for(50ms);
        run.record_lost_supervisor();
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
    }
    std::_Exit(1);
}

}  // namespace

SupervisorLink::SupervisorLink(Descriptor channel) : connection_(std::move(channel)) {
    const std::optional<Json> first = connection_.receive();
    if (!first) throw std::runtime_error("reins-rank is started by `reins`. See `reins --help`.");
    first->get_to(launch_);
    listener_ = std::jthread([this] { listen(); });
    heart_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
}

SupervisorLink::~SupervisorLink() {
    closing_ = true;
    connection_.shut_down();
}

void SupervisorLink::listen() {
    while (const std::optional<Json> message = connection_.receive()) {
        const std::lock_guard lock(mutex_);
        orders_.push_back(message->get<Order>());
        changed_.notify_all();
    }
    if (!closing_) end_as_orphan(RunFolder(launch_.run));
}

// A new phase is told at once, so that a death is put in the right one.
void SupervisorLink::beat(const std::stop_token& stop) {
    while (!stop.stop_requested()) pulse::wait_for_next_phase(send_heartbeat().phase, 250ms, stop);
}

Heartbeat SupervisorLink::send_heartbeat() {
    const MemoryUse memory = gpu_ >= 0 ? gpu_memory({c10::kCUDA, gpu_}) : resident_memory();
    Heartbeat heartbeat = pulse::read();
    heartbeat.memory_bytes = memory.bytes;
    heartbeat.peak_memory_bytes = memory.peak_bytes;
    connection_.send(rank_message("heartbeat", to_json(heartbeat)));
    return heartbeat;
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

void SupervisorLink::fail(const RankFailure& failure) {
    connection_.send(rank_message("failure", failure));
}

}  // namespace reins
