// Finds a rank that is steadily slower than the others, from what each step took each rank.
#pragma once

#include <optional>
#include <vector>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins {

class Pace {
public:
    void add_step(const std::vector<Effort>& ranks);

    // It stays the same for as long as it is about right, so that it is told once.
    const std::optional<Diagnosis>& diagnosis() const { return diagnosis_; }
    bool is_slow(int rank) const;

private:
    struct Lag {
        int steps = 0;               // in which it lagged, since it last kept up twice in a row
        std::vector<double> lately;  // the seconds by which it lagged
        double seconds = 0;          // the middle one of those, since one of them may have been a stall
        double usual = 0;            // that the others' work took, lately
        bool kept_up = true;         // in the last step
    };

    std::vector<Lag> lags_;
    std::optional<Diagnosis> diagnosis_;
    double told_seconds_ = 0;
};

}  // namespace reins
