#include "schema/ranks/launcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/files/files.h"
#include "base/problem.h"
#include "base/process/process.h"

namespace reins {
namespace {

constexpr int kMostLaunchedRanks = 256;

bool is_set(const char* variable) {
    return !environment(variable).empty();
}

std::optional<int> launcher_number(const char* variable, int least = 0, int most = INT32_MAX) {
    const std::string text = environment(variable);
    if (text.empty()) return std::nullopt;
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && *end == '\0' && number >= least && number <= most) return number;
    throw InputError(
        "", fmt::format("{} is \"{}\", and must be a number from {} to {}.", variable, text, least, most),
        "Correct the launch, or unset the variable if no launcher is meant.");
}

// A batch script and salloc's shell have a task's variables too, but are no step of their job.
bool is_srun_task() {
    if (!is_set("SLURM_PROCID") || is_set("SLURM_PTY_PORT")) return false;
    if (!is_set("SLURM_STEP_ID")) return !is_set("SLURM_JOB_ID");
    constexpr int64_t first_special_step = 0xFFFFFFF0;
    const int64_t step = std::strtoll(environment("SLURM_STEP_ID").c_str(), nullptr, 10);
    return step >= 0 && step < first_special_step;
}

// From a list like "4(x2),3". Empty if it has no such node.
std::optional<int> tasks_on_node(const std::string& list, int node) {
    std::istringstream groups(list);
    for (std::string group; std::getline(groups, group, ',');) {
        const size_t times = group.find('x');
        node -=
            times == std::string::npos ? 1 : static_cast<int>(std::strtol(&group[times + 1], nullptr, 10));
        if (node < 0) return std::max(1, static_cast<int>(std::strtol(group.c_str(), nullptr, 10)));
    }
    return std::nullopt;
}

std::optional<Seat> torchrun_seat() {
    Seat seat{.launcher = "torchrun", .ranks = launcher_number("WORLD_SIZE", 1, kMostLaunchedRanks).value()};
    seat.rank = launcher_number("RANK", 0, seat.ranks - 1).value();
    seat.local_rank = launcher_number("LOCAL_RANK", 0, seat.ranks - 1);
    if (seat.ranks == 1 && !seat.local_rank) return std::nullopt;  // as a cluster sets them for a lone pod
    const std::optional<int> local_ranks = launcher_number("LOCAL_WORLD_SIZE", 1, seat.ranks);
    seat.local_ranks = local_ranks.value_or(seat.ranks);
    seat.on_one_machine = local_ranks == seat.ranks;
    // The master's name and the count of restarts can differ from machine to machine.
    seat.job = fmt::format("torchrun {} {}", environment("TORCHELASTIC_RUN_ID"), environment("MASTER_PORT"));

    // Each torchrun makes a folder of its own, with attempt_N/LOCAL_RANK/error.json in it.
    const fs::path own =
        fs::path(environment("TORCHELASTIC_ERROR_FILE")).parent_path().parent_path().parent_path();
    seat.origins = {own.empty() ? "torchrun " + environment("TORCHELASTIC_RUN_ID")
                                : fmt::format("torchrun {} {}", host_name(), own.string())};
    if (!own.empty() || launcher_number("TORCHELASTIC_RESTART_COUNT") > 0)
        seat.earlier_origins = seat.origins;
    return seat;
}

std::optional<Seat> srun_seat() {
    const char* tasks = is_set("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS";
    Seat seat{.launcher = "srun", .ranks = launcher_number(tasks, 1, kMostLaunchedRanks).value_or(1)};
    if (seat.ranks == 1) return std::nullopt;
    seat.rank = launcher_number("SLURM_PROCID", 0, seat.ranks - 1).value();
    seat.local_rank = launcher_number("SLURM_LOCALID", 0, seat.ranks - 1);
    const std::optional<int> local_ranks =
        tasks_on_node(environment("SLURM_STEP_TASKS_PER_NODE"), launcher_number("SLURM_NODEID").value_or(0));
    seat.local_ranks = local_ranks.value_or(seat.ranks);
    seat.on_one_machine = local_ranks == seat.ranks;
    seat.cores = launcher_number("SLURM_CPUS_PER_TASK", 1);
    if (const auto on_node = launcher_number("SLURM_CPUS_ON_NODE", 1); on_node && !seat.cores)
        seat.cores = *on_node / seat.local_ranks;
    seat.job = fmt::format("srun {} {}", environment("SLURM_JOB_ID"), environment("SLURM_STEP_ID"));
    return seat;
}

}  // namespace

std::optional<Seat> launched_seat() {
    std::optional<Seat> seat = is_set("RANK") && is_set("WORLD_SIZE") ? torchrun_seat()
                               : is_srun_task()                       ? srun_seat()
                                                                      : std::nullopt;
    if (seat && is_set("SLURM_JOB_ID")) {
        seat->origins.push_back("slurm " + environment("SLURM_JOB_ID"));
        if (launcher_number("SLURM_RESTART_COUNT") > 0) seat->earlier_origins.push_back(seat->origins.back());
    }
    return seat;
}

}  // namespace reins
