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

constexpr int kMaxLaunchedRanks = 256;

bool is_set(const char* variable) {
    return !environment(variable).empty();
}

std::optional<int> launcher_number(const char* variable, int min = 0, int max = INT32_MAX) {
    const std::string text = environment(variable);
    if (text.empty()) return std::nullopt;
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && *end == '\0' && number >= min && number <= max) return number;
    throw InputError(
        "", fmt::format("{} is \"{}\", and must be a number from {} to {}.", variable, text, min, max),
        "Fix the launch command, or unset the variable if you are not using a launcher.");
}

// A batch script and salloc's shell also have the task variables, but are not job steps.
bool is_srun_task() {
    if (!is_set("SLURM_PROCID") || is_set("SLURM_PTY_PORT")) return false;
    if (!is_set("SLURM_STEP_ID")) return !is_set("SLURM_JOB_ID");
    constexpr int64_t first_special_step = 0xFFFFFFF0;
    const int64_t step = std::strtoll(environment("SLURM_STEP_ID").c_str(), nullptr, 10);
    return step >= 0 && step < first_special_step;
}

// Parses a list like "4(x2),3". Empty if the list has no such node.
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

std::optional<RankInfo> torchrun_rank_info() {
    RankInfo info{.launcher = "torchrun",
                  .ranks = launcher_number("WORLD_SIZE", 1, kMaxLaunchedRanks).value()};
    info.rank = launcher_number("RANK", 0, info.ranks - 1).value();
    info.local_rank = launcher_number("LOCAL_RANK", 0, info.ranks - 1);
    if (info.ranks == 1 && !info.local_rank) return std::nullopt;  // clusters also set these for a single pod
    const std::optional<int> local_ranks = launcher_number("LOCAL_WORLD_SIZE", 1, info.ranks);
    info.local_ranks = local_ranks.value_or(info.ranks);
    info.on_one_node = local_ranks == info.ranks;
    // The master's name and the restart count can differ between nodes, so the job name omits them.
    info.job = fmt::format("torchrun {} {}", environment("TORCHELASTIC_RUN_ID"), environment("MASTER_PORT"));

    // Each torchrun creates its own folder, which contains attempt_N/LOCAL_RANK/error.json.
    const fs::path log_folder =
        fs::path(environment("TORCHELASTIC_ERROR_FILE")).parent_path().parent_path().parent_path();
    info.origins = {log_folder.empty() ? "torchrun " + environment("TORCHELASTIC_RUN_ID")
                                       : fmt::format("torchrun {} {}", host_name(), log_folder.string())};
    if (!log_folder.empty() || launcher_number("TORCHELASTIC_RESTART_COUNT") > 0)
        info.earlier_origins = info.origins;
    return info;
}

std::optional<RankInfo> srun_rank_info() {
    const char* tasks = is_set("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS";
    RankInfo info{.launcher = "srun", .ranks = launcher_number(tasks, 1, kMaxLaunchedRanks).value_or(1)};
    if (info.ranks == 1) return std::nullopt;
    info.rank = launcher_number("SLURM_PROCID", 0, info.ranks - 1).value();
    info.local_rank = launcher_number("SLURM_LOCALID", 0, info.ranks - 1);
    const std::optional<int> local_ranks =
        tasks_on_node(environment("SLURM_STEP_TASKS_PER_NODE"), launcher_number("SLURM_NODEID").value_or(0));
    info.local_ranks = local_ranks.value_or(info.ranks);
    info.on_one_node = local_ranks == info.ranks;
    info.cores = launcher_number("SLURM_CPUS_PER_TASK", 1);
    if (const auto on_node = launcher_number("SLURM_CPUS_ON_NODE", 1); on_node && !info.cores)
        info.cores = *on_node / info.local_ranks;
    info.job = fmt::format("srun {} {}", environment("SLURM_JOB_ID"), environment("SLURM_STEP_ID"));
    return info;
}

}  // namespace

std::optional<RankInfo> launcher_rank_info() {
    std::optional<RankInfo> info = is_set("RANK") && is_set("WORLD_SIZE") ? torchrun_rank_info()
                                   : is_srun_task()                       ? srun_rank_info()
                                                                          : std::nullopt;
    if (info && is_set("SLURM_JOB_ID")) {
        info->origins.push_back("slurm " + environment("SLURM_JOB_ID"));
        if (launcher_number("SLURM_RESTART_COUNT") > 0) info->earlier_origins.push_back(info->origins.back());
    }
    return info;
}

}  // namespace reins
