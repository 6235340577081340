// Where a blind comparison gets its pairs of responses.
#pragma once

#include <memory>
#include <vector>

#include "app/backend/background.h"
#include "app/inspect/preference_file.h"

namespace reins::app {

class AttachedRun;

class ComparisonSource {
public:
    using OnPairs = std::function<void(std::vector<Comparison>)>;

    virtual ~ComparisonSource() = default;
    // Delivers pairs that it has not delivered before, or none when exhausted. Only one call may be in
    // flight.
    virtual void fetch(const OnPairs& done, const OnFailure& failed) = 0;
};

enum class Pairing { WithinGroups, AcrossSteps };

std::unique_ptr<ComparisonSource> pairs_of_run(AttachedRun& run, Pairing pairing);
// Pairs the two runs' latest responses to each eval prompt that both have. Both runs must be on one host.
std::unique_ptr<ComparisonSource> pairs_of_two_runs(AttachedRun& run, const QString& other_folder);

}  // namespace reins::app
