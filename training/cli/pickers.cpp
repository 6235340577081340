// devices and models: what a run can choose from on this machine.
#include <fmt/format.h>

#include <fstream>
#include <iostream>
#include <limits>

#include "cli/commands.h"
#include "contract/status.h"
#include "hub/cached_models.h"
#include "preflight/machine.h"
#include "vitals/nvml.h"

namespace reins {
namespace {

// What can be had without swapping, within a container's limit.
int64_t free_host_memory(const Machine& machine) {
    int64_t free = machine.memory_bytes;
    std::ifstream info("/proc/meminfo");
    for (std::string name; info >> name; info.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
        if (int64_t kilobytes = 0; name == "MemAvailable:" && info >> kilobytes) free = 1024 * kilobytes;
    }
    int64_t limit = 0;
    int64_t used = 0;
    std::string first;
    // The first figure there is the memory that is no cache of files.
    if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit &&
        std::ifstream("/sys/fs/cgroup/memory.stat") >> first >> used)
        free = std::min(free, std::max<int64_t>(0, limit - used));
    return free;
}

}  // namespace

int devices_command(bool as_json) {
    const Machine machine = probe_machine(true);
    const int64_t free = free_host_memory(machine);
    std::string text = fmt::format("CPU    {} core{}, {} free\n", machine.cores,
                                   machine.cores == 1 ? "" : "s", format_bytes(free));
    Json gpus = Json::array();
    for (const Gpu& gpu : machine.gpus) {
        const size_t id = gpus.size();
        const std::optional<GpuStock> stock = read_gpu_stock(gpu.uuid);
        const std::string name = stock && !stock->name.empty() ? stock->name : "NVIDIA GPU";
        const int64_t total = stock ? stock->total_bytes : gpu.memory_bytes;
        gpus.push_back({{"id", id},
                        {"name", name},
                        {"free_bytes", stock ? Json(stock->free_bytes) : Json()},
                        {"total_bytes", total}});
        text += fmt::format("GPU {:<3}{}, {}{}\n", id, name,
                            stock ? format_bytes(stock->free_bytes) + " free of " : "", format_bytes(total));
    }
    if (!as_json && gpus.empty()) std::cerr << machine.why_no_gpus << '\n';
    std::cout << (as_json ? to_line({{"cpu", {{"cores", machine.cores}, {"free_bytes", free}}},
                                     {"gpus", gpus},
                                     {"why_no_gpus", gpus.empty() ? Json(machine.why_no_gpus) : Json()}})
                          : text);
    return 0;
}

int models_command(bool as_json) {
    Json list = Json::array();
    for (const CachedModel& model : cached_models()) {
        list.push_back({{"name", model.name}, {"kind", model.kind}, {"has_weights", model.has_weights}});
        if (!as_json)
            std::cout << fmt::format("{:<12}{}{}\n", model.kind, model.name,
                                     model.has_weights ? "" : "  (no weights yet)");
    }
    if (as_json) std::cout << to_line(list);
    if (!as_json && list.empty()) std::cerr << "The Hugging Face cache has no models yet.\n";
    return 0;
}

}  // namespace reins
