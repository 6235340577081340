#include "control/queue/scheduling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/hardware/nvml.h"
#include "control/preflight/machine.h"
#include "control/queue/parents.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

// More than this fraction of a GPU's memory is never free, so a larger estimate waits for an empty GPU.
constexpr double kEmptyGpuFraction = 0.9;

bool holds_gpu(const std::vector<int>& ids, const std::vector<std::string>& visible, const std::string& gpu) {
    return std::ranges::any_of(
        ids, [&](int id) { return id >= 0 && id < std::ssize(visible) && visible[id] == gpu; });
}

// Includes the runs that the queue has started in another $REINS_RUNS.
std::vector<RunFolder> runs_to_watch(const std::vector<QueueEntry>& entries) {
    std::set<fs::path> roots;
    for (const RunFolder& run : known_runs()) roots.insert(run.root());
    for (const QueueEntry& entry : entries) {
        if (std::error_code ignored; !entry.run.empty() && fs::exists(entry.run, ignored))
            roots.insert(entry.run);
    }
    return {roots.begin(), roots.end()};
}

}  // namespace

DeviceNeeds needs_of(const Json& document, const RunPlan& plan, int64_t rank_bytes) {
    DeviceNeeds needs{.type = plan.config.at("devices").at("type"),
                      .ranks = static_cast<int>(plan.devices.size())};
    if (needs.type == "cpu") {
        needs.machine_cores = probe_machine(false).cores;
        needs.cores = std::min(needs.ranks * plan.threads, needs.machine_cores);
        return needs;
    }
    needs.visible_gpus = visible_gpus();
    needs.gpu_bytes = rank_bytes;
    needs.gpu_ids.resize(needs.visible_gpus.size());
    std::iota(needs.gpu_ids.begin(), needs.gpu_ids.end(), 0);
    if (const Json* ids = find_value(document, "devices.ids"); ids != nullptr && ids->is_array())
        ids->get_to(needs.gpu_ids);
    return needs;
}

QueueScheduler::QueueScheduler(const std::vector<QueueEntry>& entries)
    : uses_(devices_in_use(runs_to_watch(entries))) {
    for (const QueueEntry& entry : entries) {
        if (!entry.waits_here()) continue;
        const ParentsState parents = state_of_parents(entry, entries);
        if (parents.waits_for.empty() && parents.failure.empty()) {
            waiting_.push_back({entry.id, entry.name, entry.needs});
        } else {
            waits_for_parents_[entry.id] = parents.failure.empty() ? parents.waits_for : "its last check";
        }
    }
}

StartDecision QueueScheduler::decide(const QueueEntry& entry) const {
    if (!entry.waits_here()) return {fmt::format("its turn on {}, where it was added", entry.host)};
    if (const auto found = waits_for_parents_.find(entry.id); found != waits_for_parents_.end())
        return {found->second};
    return entry.needs.type == "cpu" ? on_cpu(entry) : on_gpus(entry);
}

StartDecision QueueScheduler::on_cpu(const QueueEntry& entry) const {
    std::string ahead;
    for (const Waiting& other : waiting_) {
        if (other.id == entry.id) break;
        if (other.needs.type == "cpu") ahead = other.name;
    }
    if (!ahead.empty()) return {"its turn, after " + ahead};

    const DeviceNeeds& needs = entry.needs;
    int free = needs.machine_cores;
    std::vector<std::string> users;
    for (const DeviceUse& use : uses_) {
        if (use.threads == 0) continue;
        free = std::max(0, free - use.threads);
        users.push_back(use.run);
    }
    if (free >= needs.cores) return {};
    return {fmt::format("{} core{}; {} of {} free, the rest used by {}", needs.cores,
                        needs.cores == 1 ? "" : "s", free, needs.machine_cores, fmt::join(users, ", "))};
}

std::string QueueScheduler::blocker_on_gpu(const QueueEntry& entry, int id) const {
    const DeviceNeeds& needs = entry.needs;
    const std::string& gpu = needs.visible_gpus.at(id);
    for (const DeviceUse& use : uses_) {
        if (holds_gpu(use.gpu_ids, use.visible_gpus.empty() ? needs.visible_gpus : use.visible_gpus, gpu))
            return fmt::format("GPU {} is used by {}", id, use.run);
    }
    for (const Waiting& other : waiting_) {
        if (other.id == entry.id) break;
        if (holds_gpu(other.needs.gpu_ids, other.needs.visible_gpus, gpu))
            return fmt::format("GPU {} is reserved for {}", id, other.name);
    }
    const std::optional<GpuMemoryInfo> memory = read_gpu_memory_info(gpu);
    if (!memory) return "";
    const int64_t required = std::min(
        needs.gpu_bytes, static_cast<int64_t>(kEmptyGpuFraction * static_cast<double>(memory->total_bytes)));
    if (memory->free_bytes >= required) return "";
    return fmt::format("GPU {} has {} free of the {} needed", id, format_bytes(memory->free_bytes),
                       format_bytes(required));
}

StartDecision QueueScheduler::on_gpus(const QueueEntry& entry) const {
    const int required = entry.needs.ranks;
    std::vector<int> free;
    std::vector<std::string> blockers;
    for (const int id : entry.needs.gpu_ids) {
        if (std::string blocker = blocker_on_gpu(entry, id); !blocker.empty()) {
            blockers.push_back(std::move(blocker));
            continue;
        }
        free.push_back(id);
        if (std::ssize(free) == required) return {"", free};
    }
    return {fmt::format("{} GPU{}; {}", required, required == 1 ? "" : "s", fmt::join(blockers, ", "))};
}

}  // namespace reins
