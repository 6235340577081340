#include "control/nodes/requeue.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "formats/checksum.h"

namespace reins {
namespace {

constexpr const char* kClaimFile = "slurm-job";

// One script may start several runs, so the claim also identifies the command and its working folder.
std::string claim() {
    const std::string job = environment("SLURM_JOB_ID");
    return job.empty()
               ? ""
               : fmt::format("{} {}\n", job,
                             sha256_of_text(read_file("/proc/self/cmdline") + fs::current_path().string()));
}

}  // namespace

void claim_for_slurm_job(const RunFolder& run) {
    const fs::path file = run.file(kClaimFile);
    if (const std::string own = claim(); !own.empty())
        write_all(open_file(file, O_WRONLY | O_CREAT | O_APPEND), own, file);
}

std::optional<RunFolder> requeued_run(const std::optional<std::string>& out) {
    const std::string restarts = environment("SLURM_RESTART_COUNT");
    const std::string own = claim();
    if (own.empty() || restarts.empty() || restarts == "0") return std::nullopt;
    // With --out, the job's id is enough.
    const std::string needle = "\n" + (out ? own.substr(0, own.find(' ') + 1) : own);
    for (const RunFolder& run : out ? std::vector{RunFolder(*out)} : known_runs()) {
        const fs::path file = run.file(kClaimFile);
        if (run.holds_run() && fs::exists(file) && ("\n" + read_file(file)).find(needle) != std::string::npos)
            return RunFolder::open(run.root());
    }
    return std::nullopt;
}

}  // namespace reins
