#include "control/queue/occupancy.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/process/process.h"
#include "control/preflight/machine.h"
#include "schema/config/config_file.h"
#include "schema/run/lock_holder.h"

namespace reins {
namespace {

fs::path visible_gpus_file(const RunFolder& run) {
    return run.file("visible-gpus.json");
}

// Before a run has ranks, its settings determine the devices.
DeviceUse planned_use(const RunFolder& run) {
    const Json devices = read_json_file(run.config()).at("devices");
    const int ranks = devices.at("ranks");
    DeviceUse use;
    if (devices.at("type") == "cpu") {
        const Json& threads = devices.at("threads");
        use.threads = threads.is_number() ? ranks * std::max(1, threads.get<int>() / std::max(1, ranks))
                                          : std::numeric_limits<int>::max();
    } else if (const Json& ids = devices.at("ids"); ids.is_array()) {
        ids.get_to(use.gpu_ids);
    } else {
        use.gpu_ids.resize(std::max(0, ranks));
        std::iota(use.gpu_ids.begin(), use.gpu_ids.end(), 0);
    }
    return use;
}

DeviceUse use_of(const RunFolder& run) {
    const bool supervised_here = is_supervised_here(run);
    const Status status = run.read_status();
    DeviceUse use = status.ranks.empty() && supervised_here ? planned_use(run) : DeviceUse();
    for (const RankStatus& rank : status.ranks) {
        if (rank.host.empty() ? !supervised_here : rank.host != host_name()) continue;
        if (rank.device.starts_with("cuda:")) {
            use.gpu_ids.push_back(std::stoi(rank.device.substr(rank.device.find(':') + 1)));
        } else {
            use.threads += rank.threads;
        }
    }
    // Under a launcher, each rank may number the GPUs differently.
    const bool is_launched = !status.ranks.empty() && !status.ranks.front().host.empty();
    if (!use.gpu_ids.empty() && !is_launched && fs::exists(visible_gpus_file(run)))
        read_json_file(visible_gpus_file(run)).get_to(use.visible_gpus);
    use.run = run.root().filename();
    return use;
}

}  // namespace

std::vector<DeviceUse> devices_in_use(const std::vector<RunFolder>& runs) {
    std::vector<DeviceUse> uses;
    for (const RunFolder& run : runs) {
        if (!run.is_locked()) continue;
        try {
            if (DeviceUse use = use_of(run); use.threads > 0 || !use.gpu_ids.empty())
                uses.push_back(std::move(use));
        } catch (const std::exception&) {
            // Its files were edited or moved while it runs, so it may be using any device.
            DeviceUse& all = uses.emplace_back();
            all.run = run.root().filename();
            all.threads = std::numeric_limits<int>::max();
            all.gpu_ids.resize(256);
            std::iota(all.gpu_ids.begin(), all.gpu_ids.end(), 0);
        }
    }
    return uses;
}

std::vector<std::string> visible_gpus() {
    std::vector<std::string> identities;
    for (const Gpu& gpu : probe_machine(true).gpus)
        identities.push_back(gpu.uuid.empty() ? fmt::format("number {}", identities.size()) : gpu.uuid);
    return identities;
}

void record_visible_gpus(const RunFolder& run, const RunPlan& plan) {
    if (plan.config.at("devices").at("type") == "cuda")
        write_file_atomically(visible_gpus_file(run), to_line(visible_gpus()));
}

}  // namespace reins
