#include "cli/doctor/findings.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "assets/hub/cached_models.h"
#include "assets/hub/hub_cache.h"
#include "base/counting.h"
#include "base/hardware/nvml.h"
#include "base/process/subprocess.h"
#include "schema/records/status.h"

namespace reins {
namespace {

using Level = Finding::Level;

constexpr int64_t kLowDiskBytes =
    5'000'000'000;  // enough for the presets' models and one preset's checkpoints
constexpr int64_t kLowSharedMemoryBytes = 1'000'000'000;

Finding driver_finding(const Machine& machine) {
    Finding finding{"driver", machine.why_no_gpus + " Runs use the CPU."};
    if (machine.driver_cuda > 0) {
        const std::string version = nvidia_driver_version();
        const std::string cuda =
            fmt::format("{}.{}", machine.driver_cuda / 1000, machine.driver_cuda % 1000 / 10);
        finding.text =
            fmt::format("NVIDIA{}{}, for CUDA up to {}", version.empty() ? "" : " ", version, cuda);
        finding.details = {{"version", version.empty() ? Json() : Json(version)}, {"cuda", cuda}};
    }
    if (machine.gpus.empty() && machine.driver_cuda > 0) {
        finding.level = Level::Warning;
        finding.text += ". No GPU can be used, so runs use the CPU.";
        finding.fix = machine.why_no_gpus;
    }
    return finding;
}

Finding gpu_finding(const Gpu& gpu, size_t id) {
    const std::optional<GpuMemoryInfo> stock = read_gpu_memory_info(gpu.uuid);
    const std::string name = stock && !stock->name.empty() ? stock->name : "NVIDIA GPU";
    Finding finding{
        fmt::format("gpu {}", id),
        fmt::format("{}, {}{}{}", name, stock ? format_bytes(stock->free_bytes) + " free of " : "",
                    format_bytes(gpu.memory_bytes), gpu.has_bfloat16 ? ", with bfloat16" : "")};
    finding.details = {{"name", name},
                       {"total_bytes", gpu.memory_bytes},
                       {"free_bytes", stock ? Json(stock->free_bytes) : Json()}};
    if (stock && stock->free_bytes < gpu.memory_bytes / 2) {
        finding.level = Level::Warning;
        finding.fix =
            "Most of its memory is in use. `reins list` and nvidia-smi show by what; devices.ids selects "
            "other GPUs.";
    }
    return finding;
}

Finding shared_memory_finding() {
    const int64_t free = free_disk_bytes("/dev/shm").value_or(0);
    Finding finding{"shared memory", fmt::format("/dev/shm has {} free", format_bytes(free))};
    finding.details = {{"free_bytes", free}};
    if (free < kLowSharedMemoryBytes) {
        finding.level = Level::Warning;
        finding.fix = "NCCL may need more between GPUs. Start a container with --shm-size=8g or --ipc=host.";
    }
    return finding;
}

// Writes a real file, since a quota or a network file system can refuse what the permissions allow.
std::string why_not_writable(const fs::path& path) {
    std::error_code unreadable;
    fs::path folder = fs::absolute(path);
    while (!fs::exists(folder, unreadable) && folder.has_relative_path()) folder = folder.parent_path();
    std::string probe = folder / ".reins-doctor-XXXXXX";
    const Descriptor file(::mkostemp(probe.data(), O_CLOEXEC));
    const int error = file && ::write(file.get(), "+", 1) == 1 ? 0 : errno;
    if (file) ::unlink(probe.c_str());
    return error == 0 ? "" : std::strerror(error);
}

Finding folder_finding(const char* name, const fs::path& folder, const char* variable, Level if_unwritable) {
    const std::optional<int64_t> free = free_disk_bytes(folder);
    Finding finding{name, folder.string() + (free ? ", " + format_bytes(*free) + " free" : "")};
    finding.details = {{"folder", folder.string()}, {"free_bytes", free ? Json(*free) : Json()}};
    if (const std::string why = why_not_writable(folder); !why.empty()) {
        finding.level = if_unwritable;
        finding.text = fmt::format("{} cannot be written: {}.", folder.string(), why);
        finding.fix = fmt::format("Fix that, or set {} to a writable folder.", variable);
    } else if (free && *free < kLowDiskBytes) {
        finding.level = Level::Warning;
        finding.fix =
            fmt::format("Disk space is low. Free some, or set {} to a folder on another disk.", variable);
    }
    return finding;
}

}  // namespace

Finding version_finding() {
    utsname system{};
    ::uname(&system);
    const std::string program = program_path("reins");
    return {.name = "reins",
            .text = fmt::format("{} at {}, on Linux {} with glibc {}", REINS_VERSION, program, system.release,
                                gnu_get_libc_version()),
            .details = {{"version", REINS_VERSION},
                        {"program", program},
                        {"kernel", system.release},
                        {"glibc", gnu_get_libc_version()}}};
}

Finding library_finding(const Library& library, Level if_missing) {
    const LibrarySearch search = search_library(library);
    Finding finding{library.package, search.problem.message, if_missing, search.problem.fix};
    if (search.location) {
        const bool is_named = search.location->source == LibraryLocation::Source::Variable;
        const bool lacks_cuda = &library == &libtorch_library() && !cuda_load_error(*search.location).empty();
        finding = {library.package, fmt::format("{} {} in {}{}{}", library.title, library.version,
                                                search.location->folder.string(),
                                                is_named ? ", set by " + library.variable : "",
                                                lacks_cuda ? ", without the CUDA libraries" : "")};
    }
    finding.details = {{"version", library.version},
                       {"folder", search.location ? Json(search.location->folder.string()) : Json()}};
    return finding;
}

Finding python_finding() {
    const ChildResult python = run_child({"python3", "-ISc", "import sys; print(end=sys.version.split()[0])"},
                                         ChildOutput::CapturedWithStderr);
    if (python.succeeded)
        return {
            .name = "python", .text = "python3 is " + python.output, .details = {{"version", python.output}}};
    return {"python", "There is no working python3 on the PATH.", Level::Warning,
            "Install it if you want Python rewards, `reins setup`, or `reins import` of scripts."};
}

Finding sandbox_finding() {
    const ChildResult tried = run_child(
        {"python3", "-EsB", resource_folder() / "python" / "reins_sandbox.py"}, ChildOutput::Captured);
    const Json refusal = Json::parse(tried.output, nullptr, false);
    if (!refusal.is_object())
        return {"sandbox", "Skipped because it needs Python 3.8 or later.", Level::Skipped};
    if (refusal.empty()) return {"sandbox", "bubblewrap can run the policy's code."};
    return {"sandbox", refusal.value("message", "") + " Only the code reward and the Python tool need it.",
            Level::Warning, refusal.value("fix", "")};
}

std::vector<Finding> device_findings(const Machine& machine) {
    const int64_t free = machine.free_bytes.value_or(machine.memory_bytes);
    const Finding cpu{
        .name = "cpu",
        .text = fmt::format("{}{}, {} free of {}", counted(machine.cores, "core"),
                            machine.cpu_has_bfloat16 ? " with bfloat16" : "", format_bytes(free),
                            format_bytes(machine.memory_bytes)),
        .details = {{"cores", machine.cores}, {"free_bytes", free}, {"total_bytes", machine.memory_bytes}}};
    std::vector<Finding> findings = {cpu, driver_finding(machine)};
    for (size_t id = 0; id < machine.gpus.size(); ++id) findings.push_back(gpu_finding(machine.gpus[id], id));
    if (machine.gpus.size() > 1) findings.push_back(shared_memory_finding());
    return findings;
}

std::vector<Finding> folder_findings() {
    Finding models = folder_finding("models", hub_cache_root(), "HF_HOME", Level::Warning);
    if (models.level == Level::Ok) {
        models.text +=
            fmt::format(", {} cached{}", counted(std::ssize(cached_models()), "model"),
                        offline_variable().empty() ? "" : "; " + offline_variable() + " forbids downloads");
    }
    return {folder_finding("runs", runs_folder(), "REINS_RUNS", Level::Error), models,
            folder_finding("cache", cache_folder(), "XDG_CACHE_HOME", Level::Warning)};
}

}  // namespace reins
