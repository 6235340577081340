#include "schema/ranks/collective_mismatch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace reins {
namespace {

std::string describe_calls(const std::vector<std::string>& calls) {
    std::vector<std::string> parts;
    for (auto call = calls.begin(); call != calls.end(); ++call) {
        if (std::ranges::find(calls, *call) != call) continue;
        std::vector<int> ranks;
        for (int rank = 0; rank < std::ssize(calls); ++rank) {
            if (calls[rank] == *call) ranks.push_back(rank);
        }
        parts.push_back(
            fmt::format("{} {} in {}", name_ranks(ranks), ranks.size() == 1 ? "is" : "are", *call));
    }
    return fmt::format(
        "The ranks entered different collectives, so nothing was exchanged: {}. Check that all ranks have "
        "the same Reins, models and data.",
        fmt::join(parts, "; "));
}

}  // namespace

CollectiveMismatch::CollectiveMismatch(const std::vector<std::string>& calls)
    : std::runtime_error(describe_calls(calls)) {
    const auto is_majority = [&](const std::string& call) {
        return 2 * std::ranges::count(calls, call) > std::ssize(calls);
    };
    if (std::ranges::any_of(calls, is_majority))
        outlier_rank_ = static_cast<int>(std::ranges::find_if_not(calls, is_majority) - calls.begin());
}

std::string name_ranks(const std::vector<int>& ranks) {
    std::vector<std::string> spans;
    for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
        while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
        spans.push_back(first == last ? std::to_string(ranks[first])
                                      : fmt::format("{}-{}", ranks[first], ranks[last]));
    }
    return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(spans, ", "));
}

}  // namespace reins
