// The distribution of sample rewards over steps, as counted by the sample service.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "app/curves/curve_csv.h"
#include "schema/replies/sample_requests.h"

namespace reins::app {

struct Distribution {
    struct Bin {
        int step = 0;                 // first step of the bin
        std::vector<int64_t> counts;  // per level; the levels divide `low` to `high` evenly
        double p10 = 0;
        double median = 0;
        double p90 = 0;
    };

    int bin_width = 1;  // in steps
    double low = 0;
    double high = 0;
    std::vector<Bin> bins;
    bool indexing = false;

    // The last bin that starts at or before the step. Null if there is none.
    const Bin* bin_at(int step) const;
    // The lower edge of a level.
    double edge(size_t level) const;
};

// Requests this range of steps, or all steps if it is empty.
index::DistributionRequest distribution_request(std::optional<std::pair<int, int>> steps);
Distribution parse_distribution(const index::DistributionReply& reply);
CsvWriter distribution_as_csv(Distribution distribution);

}  // namespace reins::app
