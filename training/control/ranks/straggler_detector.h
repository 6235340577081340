// Finds a rank that is consistently slower than the others, from each rank's time per step.
#pragma once

#include <optional>
#include <vector>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins {

class StragglerDetector {
public:
    void add_step(const std::vector<StepWork>& ranks);

    // Stays unchanged while it is roughly right, so that it is reported once.
    const std::optional<Diagnosis>& diagnosis() const { return diagnosis_; }
    bool is_slow(int rank) const;

private:
    struct Lag {
        int steps = 0;               // steps in which it lagged, since it last kept up twice in a row
        std::vector<double> recent;  // its recent lags, in seconds
        double seconds = 0;          // their median, since one of them may have been a stall
        double typical = 0;          // the other ranks' recent work time
        bool kept_up = true;         // in the last step
    };

    std::vector<Lag> lags_;
    std::optional<Diagnosis> diagnosis_;
    double reported_seconds_ = 0;
};

}  // namespace reins
