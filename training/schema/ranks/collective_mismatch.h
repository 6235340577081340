// Ranks that are about to enter different collectives.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace reins {

class Mismatch : public std::runtime_error {
public:
    // Each rank's call, as "#12 all_reduce of 4096 Float at gradients".
    explicit Mismatch(const std::vector<std::string>& calls);

    // The first that differs from more than half of the ranks; -1 if no call has so many.
    int odd_rank() const { return odd_rank_; }

private:
    int odd_rank_ = -1;
};

// "rank 3", "ranks 0-2, 5". They are in rising order.
std::string name_ranks(const std::vector<int>& ranks);

}  // namespace reins
