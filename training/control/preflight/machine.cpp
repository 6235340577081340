#include "control/preflight/machine.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <numeric>
#include <set>

#include "base/files/files.h"
#include "base/libraries/libraries.h"
#include "base/text/utf8.h"
#include "rewards/captures.h"
#include "schema/config/fix.h"
#include "schema/ranks/token_budget.h"

#include "base/hardware/host_memory.h"
#include "base/hardware/nvml.h"

namespace reins {
namespace {

int usable_cores() {
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    // A container's quota is often far below the cores that it sees.
    std::ifstream limit("/sys/fs/cgroup/cpu.max");
    int64_t quota = 0;
    int64_t period = 0;
    if (limit >> quota >> period && period > 0)
        cores = static_cast<int>(std::clamp<int64_t>(quota / period, 1, cores));
    return cores;
}

bool cpu_multiplies_bfloat16() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string word; info >> word;) {
        if (word == "avx512_bf16" || word == "amx_bf16") return true;
    }
    return false;
}

// Calls a function of the CUDA driver API, where 0 is success.
template <typename... Arguments>
int call_driver(void* driver, const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
    return function != nullptr ? function(arguments...) : -1;
}

void find_gpus(Machine& machine) {
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);  // never closed: it starts threads
    int count = 0;
    if (driver == nullptr) {
        machine.why_no_gpus = "No NVIDIA driver is installed.";
        return;
    }
    call_driver(driver, "cuDriverGetVersion", &machine.driver_cuda);
    if (call_driver(driver, "cuInit", 0U) != 0 || call_driver(driver, "cuDeviceGetCount", &count) != 0 ||
        count == 0) {
        machine.why_no_gpus = "The NVIDIA driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES.";
        return;
    }
    const int version = machine.driver_cuda;
    constexpr int needed = REINS_CUDA_VERSION / 1000;
    if (needed == 0 || version / 1000 < needed) {
        machine.gpus_unusable = true;
        machine.why_no_gpus =
            needed == 0 ? "Reins was built with a LibTorch that has no CUDA."
                        : fmt::format(
                              "The NVIDIA driver supports CUDA {}, and this build needs CUDA {}; update the "
                              "driver, or build with REINS_LIBTORCH set to a matching LibTorch.",
                              version / 1000, needed);
        return;
    }
    constexpr int compute_capability_major = 75;
    constexpr int compute_capability_minor = 76;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        int device = 0;
        int major = 0;
        int minor = 0;
        size_t bytes = 0;
        call_driver(driver, "cuDeviceGet", &device, ordinal);
        call_driver(driver, "cuDeviceGetAttribute", &major, compute_capability_major, device);
        call_driver(driver, "cuDeviceGetAttribute", &minor, compute_capability_minor, device);
        call_driver(driver, "cuDeviceTotalMem_v2", &bytes, device);
        // CUDA 13 dropped every GPU before Turing.
        if (needed >= 13 && std::pair(major, minor) < std::pair(7, 5)) {
            machine.gpus.clear();
            machine.gpus_unusable = true;
            machine.why_no_gpus = fmt::format(
                "GPU {} has compute capability {}.{}, and this build needs 7.5; hide it with "
                "CUDA_VISIBLE_DEVICES, or build with REINS_LIBTORCH set to a LibTorch for CUDA 12.",
                ordinal, major, minor);
            return;
        }
        std::array<unsigned char, 16> uuid{};
        const bool is_named = call_driver(driver, "cuDeviceGetUuid_v2", uuid.data(), device) == 0;
        machine.gpus.push_back({static_cast<int64_t>(bytes), major >= 8,
                                is_named ? fmt::format("{:02x}", fmt::join(uuid, "")) : ""});
        Gpu& gpu = machine.gpus.back();
        if (const std::optional<GpuMemoryInfo> memory = read_gpu_memory_info(gpu.uuid))
            gpu.free_bytes = memory->free_bytes;
    }
}

// Another check reports a LibTorch that is missing altogether.
void rule_out_gpus_without_libraries(Machine& machine) {
    if (machine.gpus.empty()) return;
    const std::optional<LibraryLocation> place = search_library(libtorch_library()).location;
    const std::string reason = place ? cuda_load_error(*place) : "";
    if (reason.empty()) return;
    machine.gpus.clear();
    machine.gpus_unusable = true;
    machine.why_no_gpus = fmt::format(
        "This machine has a GPU, but LibTorch's CUDA libraries are missing: {} {}. {} `reins setup` without "
        "--cpu to fetch them.",
        place->folder.string(), reason,
        place->source == LibraryLocation::Source::Variable ? "Unset REINS_LIBTORCH, and run" : "Run");
}

// If a rank sees only one GPU, the launcher has chosen it. The supervisor refuses ranks that then share a
// GPU.
std::vector<int> choose_own_gpu(const std::vector<int>& ids, const RankInfo& rank_info,
                                std::vector<Problem>& problems) {
    const int index = ids.size() == 1 ? 0 : rank_info.local_rank.value_or(-1);
    if (index >= 0 && index < std::ssize(ids)) return std::vector(rank_info.ranks, ids[index]);
    problems.push_back(
        {"devices.ranks",
         rank_info.local_rank
             ? fmt::format("Rank {} has local rank {}, and has {} GPUs to choose from.", rank_info.rank,
                           index, ids.size())
             : fmt::format("Rank {} has {} GPUs to choose from, and no LOCAL_RANK or SLURM_LOCALID.",
                           rank_info.rank, ids.size()),
         fmt::format("Have {} start one process for each GPU of a node.", rank_info.launcher)});
    return {};
}

// Equal for all ranks: different thread counts would round sums differently, and their weights would diverge.
int threads_per_rank(const DevicesConfig& devices, const Machine& machine, int ranks_here) {
    if (machine.rank_info && machine.rank_info->cores && !devices.threads)
        return std::clamp(*machine.rank_info->cores, 1, machine.cores);
    return std::max(1, devices.threads.value_or(machine.cores) / std::max(1, ranks_here));
}

// The GPU of each rank; empty after a problem.
std::vector<int> choose_gpus(const DevicesConfig& devices, const Machine& machine,
                             std::vector<Problem>& problems) {
    const auto visible = static_cast<int>(machine.gpus.size());
    std::vector<int> ids(visible);
    std::iota(ids.begin(), ids.end(), 0);
    if (devices.ids) ids = *devices.ids;
    const int ranks = devices.ranks.value_or(static_cast<int>(ids.size()));

    if (visible == 0) {
        problems.push_back(with_fix(
            {devices.type == "cuda" ? "devices.type" : "devices.ids",
             machine.why_no_gpus + " So no rank can have a GPU.",
             devices.ids ? "Set devices.type to cpu and remove devices.ids." : "Set devices.type to cpu."},
            {{"devices.type", "cpu"}, {"devices.ids", nullptr}}));
    } else if (ids.empty() || std::ranges::max(ids) >= visible ||
               std::set(ids.begin(), ids.end()).size() < ids.size()) {
        problems.push_back({"devices.ids", "The list is empty, repeats a GPU, or names one that is not here.",
                            fmt::format("List different numbers from 0 to {}.", visible - 1)});
    } else if (machine.rank_info) {
        return choose_own_gpu(ids, *machine.rank_info, problems);
    } else if (ranks > std::ssize(ids) || (devices.ids && ranks != std::ssize(ids))) {
        problems.push_back(fixed_by(
            ids.size(), {"devices.ranks",
                         fmt::format("{} ranks need {} GPUs, and {} {}.", ranks, ranks,
                                     devices.ids ? "devices.ids lists" : "this machine shows", ids.size()),
                         fmt::format("Set devices.ranks to {}, or devices.type to cpu.", ids.size())}));
    } else {
        ids.resize(ranks);
        return ids;
    }
    return {};
}

}  // namespace

Machine probe_machine(bool look_for_gpus) {
    Machine machine{usable_cores(), cpu_multiplies_bfloat16(), total_host_memory()};
    machine.free_bytes = free_host_memory();
    if (look_for_gpus) find_gpus(machine);
    rule_out_gpus_without_libraries(machine);
    machine.rank_info = launcher_rank_info();
    return machine;
}

Machine parse_machine(const std::string& description) {
    static const Captures form(R"((?i)^(?:([0-9]{1,3}) ?(?:x|×) ?)?([0-9]{1,4}(?:\.[0-9]+)?) ?(GiB|GB|G)$)");
    const std::string text = repair_utf8(description);
    const Captures::Match match = form.first(text);
    const int count = match.empty() ? 0 : match[1].empty() ? 1 : std::stoi(std::string(match[1]));
    const double size = match.empty() ? 0 : std::stod(std::string(match[2]));
    if (count < 1 || count > 256 || size <= 0) {
        throw InputError("--for", fmt::format("\"{}\" describes no GPUs.", description),
                         "Pass their number, up to 256, and the memory of each, as in 8x80GB.");
    }
    const Gpu gpu{static_cast<int64_t>(size * (match[3].size() == 3 ? 1 << 30 : 1e9)), true};
    return {.cores = count, .gpus = std::vector(count, gpu)};
}

std::optional<int64_t> free_disk_bytes(const fs::path& path) {
    std::error_code error;
    for (fs::path folder = fs::absolute(path, error); !folder.empty(); folder = folder.parent_path()) {
        if (const fs::space_info space = fs::space(folder, error); !error)
            return space.capacity > 0 ? std::optional(static_cast<int64_t>(space.available)) : std::nullopt;
        if (folder == folder.root_path()) break;
    }
    return std::nullopt;
}

int64_t Layout::plannable_bytes() const {
    return on_cpu() ? memory_bytes
                    : static_cast<int64_t>(kUsableGpuFraction * static_cast<double>(memory_bytes));
}

int64_t Layout::usable_bytes() const {
    return std::min(free_bytes, plannable_bytes());
}

Layout plan_layout(const Config& config, const Machine& machine, std::vector<Problem>& problems) {
    const DevicesConfig& devices = config.devices;
    const bool on_gpus =
        devices.type == "cuda" || (devices.type == "auto" && (devices.ids || !machine.gpus.empty()));
    Layout layout{.type = on_gpus ? "cuda" : "cpu"};
    const std::optional<RankInfo>& rank_info = machine.rank_info;
    if (rank_info && devices.ranks && *devices.ranks != rank_info->ranks) {
        problems.push_back(
            fixed_by("auto", {"devices.ranks",
                              fmt::format("It is {}, but {} has started {}, and the run uses that many.",
                                          *devices.ranks, rank_info->launcher, rank_info->ranks),
                              "Set devices.ranks to auto if that is intended.", Problem::Level::Warning}));
    }
    bool fast_bfloat16 = on_gpus || machine.cpu_has_bfloat16;
    if (on_gpus) {
        for (const int id : choose_gpus(devices, machine, problems)) {
            const Gpu& gpu = machine.gpus[id];
            layout.memory_bytes =
                layout.devices.empty() ? gpu.memory_bytes : std::min(layout.memory_bytes, gpu.memory_bytes);
            const int64_t free = gpu.free_bytes.value_or(gpu.memory_bytes);
            layout.free_bytes = layout.devices.empty() ? free : std::min(layout.free_bytes, free);
            layout.devices.push_back(fmt::format("cuda:{}", id));
            fast_bfloat16 = fast_bfloat16 && gpu.has_bfloat16;
            if (rank_info) layout.gpu_uuid = gpu.uuid;
        }
    } else {
        layout.devices.assign(rank_info ? rank_info->ranks : devices.ranks.value_or(2), "cpu");
        const int64_t ranks_here = rank_info ? rank_info->local_ranks : std::ssize(layout.devices);
        layout.memory_bytes = machine.memory_bytes / ranks_here;
        layout.free_bytes = machine.free_bytes.value_or(machine.memory_bytes) / ranks_here;
        if (devices.ids) {
            problems.push_back(fixed_by(nullptr, {"devices.ids", "It picks GPUs, and devices.type is cpu.",
                                                  "Remove one of the two."}));
        }
        if (machine.gpus_unusable) {
            problems.push_back(
                fixed_by("cpu", {"devices.type", "This run uses the CPU. " + machine.why_no_gpus,
                                 "Set devices.type to cpu if that is intended.", Problem::Level::Warning}));
        }
    }
    layout.threads = threads_per_rank(
        devices, machine, rank_info ? rank_info->local_ranks : static_cast<int>(layout.devices.size()));

    layout.has_bfloat16 = fast_bfloat16;
    const std::string& precision = config.policy.precision;
    layout.precision = precision != "auto" ? precision : fast_bfloat16 ? "bfloat16" : "float32";
    if (precision == "bfloat16" && !fast_bfloat16) {
        problems.push_back(
            fixed_by("auto", {"policy.precision", "This hardware emulates bfloat16, which is slow.",
                              "Set policy.precision to auto or float32.", Problem::Level::Warning}));
    }
    return layout;
}

}  // namespace reins
