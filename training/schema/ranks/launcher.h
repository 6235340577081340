// What torchrun or srun has told this process about its job.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace reins {

struct Seat {
    std::string launcher;  // "torchrun" or "srun", for messages
    int rank = 0;
    int ranks = 1;
    std::optional<int> local_rank;
    int local_ranks = 1;       // on this machine; all of them if the launcher does not say
    std::optional<int> cores;  // that Slurm has granted to each rank
    bool on_one_machine = false;
    std::string job;  // the same for all ranks that were started together
    // Names of the launcher that outlast its restarts, and those under which it may have run this before.
    std::vector<std::string> origins;
    std::vector<std::string> earlier_origins;
};

// Empty where `reins` is to start all ranks itself: with no launcher, in a batch script or an interactive
// shell, and as srun's only task. Throws InputError on a variable that makes no sense.
std::optional<Seat> launched_seat();

}  // namespace reins
