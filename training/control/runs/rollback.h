// Takes a run's folder back to its newest sound checkpoint, for a resume or a restart.
#pragma once

#include <map>
#include <optional>

#include "assets/checkpoints/checkpoint.h"

namespace reins {

struct ResumePoint {
    std::optional<Checkpoint> checkpoint;  // empty if the run has saved none
    std::map<int, std::string> damaged;    // the later ones: the cause, by step

    std::optional<int> step() const { return checkpoint ? std::optional(checkpoint->step()) : std::nullopt; }
};

// Changes nothing. Throws InputError if there are checkpoints and none is sound.
ResumePoint find_resume_point(const RunFolder& run);

// Sets aside the damaged checkpoints and the records after `point`, and deletes neither. What it did is added
// to `notes`, and the damage that it found to `warnings`.
void roll_back(const RunFolder& run, const ResumePoint& point, std::vector<std::string>& notes,
               std::vector<Problem>& warnings);

// A prompt file or a reward's source that is not the one in the manifest, if there is any.
std::optional<std::string> changed_input(const RunFolder& run);

}  // namespace reins
