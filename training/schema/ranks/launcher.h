// This process's rank and job, from the environment that torchrun or srun sets.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace reins {

struct RankInfo {
    std::string launcher;  // "torchrun" or "srun", for messages
    int rank = 0;
    int ranks = 1;
    std::optional<int> local_rank;
    int local_ranks = 1;       // ranks on this node; equals `ranks` if the launcher does not set it
    std::optional<int> cores;  // granted by Slurm to each rank
    bool on_one_node = false;
    std::string job;  // the same for all ranks that were started together
    // Identifiers of this launch that stay the same when the launcher restarts it.
    std::vector<std::string> origins;
    std::vector<std::string> earlier_origins;  // the origins under which this job may have run before
};

// Empty if `reins` should start all ranks itself: with no launcher, in a batch script or an interactive
// shell, and as srun's only task. Throws InputError for an invalid variable.
std::optional<RankInfo> launcher_rank_info();

}  // namespace reins
