#include "app/curves/distribution.h"

#include <QIODevice>
#include <algorithm>
#include <iterator>

namespace reins::app {

Json distribution_request(std::optional<std::pair<int, int>> steps) {
    Json request = {{"ask", "distribution"}, {"bins", 120}, {"levels", 32}};
    if (steps) request["filter"]["step"] = {{"min", steps->first}, {"max", steps->second}};
    return request;
}

Distribution parse_distribution(const Json& reply) {
    Distribution distribution{.indexing = reply.value("indexing", false)};
    const Json& steps = reply.at("steps");
    if (steps.empty()) return distribution;
    distribution.bin_width = reply.at("width").get<int>();
    distribution.low = reply.at("low").get<double>();
    distribution.high = reply.at("high").get<double>();
    const Json& quantiles = reply.at("quantiles");
    for (size_t i = 0; i < steps.size(); ++i) {
        const auto quantile = [&](const char* name) { return quantiles.at(name).at(i).get<double>(); };
        distribution.bins.push_back({steps[i].get<int>(),
                                     reply.at("counts").at(i).get<std::vector<int64_t>>(), quantile("p10"),
                                     quantile("p50"), quantile("p90")});
    }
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
