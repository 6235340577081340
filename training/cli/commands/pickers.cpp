// `reins devices`, `models`, `tools` and `finished`: what a new run can choose from on this machine.
#include <fmt/format.h>

#include <iostream>

#include "assets/hub/cached_models.h"
#include "base/counting.h"
#include "base/hardware/nvml.h"
#include "cli/commands.h"
#include "control/preflight/machine.h"
#include "rewards/environments/tool_host.h"
#include "schema/records/status.h"
#include "schema/run/finished_run.h"

namespace reins {

namespace {

DevicesReply local_devices() {
    const Machine machine = probe_machine(true);
    DevicesReply devices{.cores = machine.cores, .free_bytes = machine.free_bytes.value()};
    for (const Gpu& gpu : machine.gpus) {
        ListedGpu listed{.id = static_cast<int>(devices.gpus.size()),
                         .name = "NVIDIA GPU",
                         .total_bytes = gpu.memory_bytes};
        if (const std::optional<GpuMemoryInfo> info = read_gpu_memory_info(gpu.uuid)) {
            if (!info->name.empty()) listed.name = info->name;
            listed.free_bytes = info->free_bytes;
            listed.total_bytes = info->total_bytes;
        }
        devices.gpus.push_back(std::move(listed));
    }
    if (devices.gpus.empty()) devices.why_no_gpus = machine.why_no_gpus;
    return devices;
}

void print_tools(const std::vector<ListedTool>& tools) {
    for (const ListedTool& tool : tools)
        std::cout << fmt::format("  {}{}  {}\n", tool.name, tool.signature, tool.description);
}

}  // namespace

int devices_command(bool as_json) {
    const DevicesReply devices = local_devices();
    if (as_json) {
        std::cout << to_line(devices);
        return 0;
    }
    if (devices.why_no_gpus) std::cerr << *devices.why_no_gpus << '\n';
    std::cout << fmt::format("CPU    {}, {} free\n", counted(devices.cores, "core"),
                             format_bytes(devices.free_bytes));
    for (const ListedGpu& gpu : devices.gpus) {
        std::cout << fmt::format("GPU {:<3}{}, {}{}\n", gpu.id, gpu.name,
                                 gpu.free_bytes ? format_bytes(*gpu.free_bytes) + " free of " : "",
                                 format_bytes(gpu.total_bytes));
    }
    return 0;
}

int models_command(bool as_json) {
    const std::vector<CachedModel> models = cached_models();
    if (as_json) {
        std::cout << to_line(models);
        return 0;
    }
    if (models.empty()) std::cerr << "The Hugging Face cache has no models yet.\n";
    for (const CachedModel& model : models)
        std::cout << fmt::format("{:<12}{}{}\n", model.kind, model.name,
                                 model.has_weights ? "" : "  (no weights yet)");
    return 0;
}

int tools_command(const std::string& file, const std::string& interpreter, bool as_json) {
    const ToolFileReply listed = list_tool_file(file, interpreter);
    if (as_json) {
        std::cout << to_line(listed);
        return 0;
    }
    if (listed.functions.empty() && listed.factories.empty() && listed.agents.empty())
        std::cerr << "It has no function with a docstring, no class with reset(), and no agent.\n";
    if (!listed.functions.empty()) std::cout << "tools:\n";
    print_tools(listed.functions);
    for (const ListedClass& factory : listed.factories) {
        std::cout << "factory: " << factory.name << '\n';
        print_tools(factory.tools);
    }
    for (const std::string& agent : listed.agents) std::cout << "agent: " << agent << '\n';
    return 0;
}

int finished_command(const std::string& run) {
    std::cout << (run.empty() ? to_line(describe_finished_runs())
                              : to_line(describe_finished_run(RunFolder::open(run))));
    return 0;
}

}  // namespace reins
