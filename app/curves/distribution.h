// How the samples' rewards are spread at each step, as the sample service counts them.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "app/curves/curve_csv.h"
#include "base/json/json.h"

namespace reins::app {

struct Distribution {
    struct Bin {
        int step = 0;                 // its first
        std::vector<int64_t> counts;  // at even levels from `low` to `high`
        double p10 = 0;
        double median = 0;
        double p90 = 0;
    };

    int width = 1;  // of a bin, in steps
    double low = 0;
    double high = 0;
    std::vector<Bin> bins;
    bool indexing = false;

    // The last that starts at or before the step. Null if there is none.
    const Bin* bin_at(int step) const;
    // The lower edge of a level.
    double edge(size_t level) const;
};

// For these steps, or for all.
Json distribution_request(std::optional<std::pair<int, int>> steps);
Distribution parse_distribution(const Json& reply);
CsvWriter distribution_as_csv(Distribution distribution);

}  // namespace reins::app
