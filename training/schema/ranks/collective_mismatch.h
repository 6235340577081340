// The error for ranks that are about to enter different collectives.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace reins {

class CollectiveMismatch : public std::runtime_error {
public:
    // One call per rank, such as "#12 all_reduce of 4096 Float at gradients".
    explicit CollectiveMismatch(const std::vector<std::string>& calls);

    // The first rank whose call differs from the majority's, or -1 if no call has a majority.
    int outlier_rank() const { return outlier_rank_; }

private:
    int outlier_rank_ = -1;
};

// "rank 3", "ranks 0-2, 5". `ranks` must be sorted.
std::string name_ranks(const std::vector<int>& ranks);

}  // namespace reins
