#include "app/curves/distribution.h"

#include <QIODevice>
#include <algorithm>
#include <iterator>

namespace reins::app {

index::DistributionRequest distribution_request(std::optional<std::pair<int, int>> steps) {
    index::DistributionRequest request{.bins = 120, .levels = 32};
    if (steps) request.filter["step"] = {{"min", steps->first}, {"max", steps->second}};
    return request;
}

Distribution parse_distribution(const index::DistributionReply& reply) {
    Distribution distribution{.indexing = reply.progress.indexing};
    if (reply.steps.empty()) return distribution;
    distribution.bin_width = reply.width;
    distribution.low = reply.low;
    distribution.high = reply.high;
    for (size_t i = 0; i < reply.steps.size(); ++i)
        distribution.bins.push_back(
            {reply.steps[i], reply.counts.at(i), reply.p10.at(i), reply.p50.at(i), reply.p90.at(i)});
    return distribution;
}

const Distribution::Bin* Distribution::bin_at(int step) const {
    const auto after = std::ranges::upper_bound(bins, step, {}, &Bin::step);
    return after == bins.begin() ? nullptr : &*std::prev(after);
}

double Distribution::edge(size_t level) const {
    return low + (high - low) * static_cast<double>(level) / static_cast<double>(bins.front().counts.size());
}

CsvWriter distribution_as_csv(Distribution distribution) {
    return [distribution = std::move(distribution)](QIODevice& file) {
        file.write("first_step,last_step,from,to,samples\n");
        for (const Distribution::Bin& bin : distribution.bins) {
            for (size_t level = 0; level < bin.counts.size(); ++level) {
                file.write(csv_number(bin.step) + ',' + csv_number(bin.step + distribution.bin_width - 1) +
                           ',' + csv_number(distribution.edge(level)) + ',' +
                           csv_number(distribution.edge(level + 1)) + ',' +
                           csv_number(static_cast<double>(bin.counts[level])) + '\n');
            }
        }
    };
}

}  // namespace reins::app
