// `reins devices`, `models` and `finished`: what a new run can choose from on this machine.
#include <fmt/format.h>

#include <iostream>

#include "assets/hub/cached_models.h"
#include "base/hardware/nvml.h"
#include "cli/commands.h"
#include "control/preflight/machine.h"
#include "schema/records/status.h"
#include "schema/run/finished_run.h"

namespace reins {

int devices_command(bool as_json) {
    const Machine machine = probe_machine(true);
    const int64_t free = machine.free_bytes.value();
    std::string text = fmt::format("CPU    {} core{}, {} free\n", machine.cores,
                                   machine.cores == 1 ? "" : "s", format_bytes(free));
    Json gpus = Json::array();
    for (const Gpu& gpu : machine.gpus) {
        const size_t id = gpus.size();
        const std::optional<GpuMemoryInfo> stock = read_gpu_memory_info(gpu.uuid);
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

int finished_command(const std::string& run) {
    std::cout << to_line(run.empty() ? describe_finished_runs()
                                     : describe_finished_run(RunFolder::open(run)));
    return 0;
}

}  // namespace reins
