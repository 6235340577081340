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
    using Taker = std::function<void(std::vector<Comparison>)>;

    virtual ~ComparisonSource() = default;
    // Gives some that it has not given before, or none if there are no more. One call at a time.
    virtual void draw(const Taker& take, const OnFailure& failed) = 0;
};

enum class Pairing { WithinGroups, AcrossSteps };

std::unique_ptr<ComparisonSource> pairs_of_run(AttachedRun& run, Pairing pairing);
// Each run's latest response to each held-out prompt that both have. The other run is on the same machine.
std::unique_ptr<ComparisonSource> pairs_of_two_runs(AttachedRun& run, const QString& other_folder);

}  // namespace reins::app
