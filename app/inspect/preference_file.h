// The file of a person's choices, which reward_model and dpo train on, and the file of ties beside it.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins::app {

struct Candidate {
    std::string response;
    Json source;  // {"run", "id", "step"}
};

// Two responses to one prompt.
struct Comparison {
    Json question;  // "prompt" as a text or a chat, and the columns that a chat template reads
    Candidate left;
    Candidate right;

    // The same whichever side each is on, and in whichever run they were found.
    uint64_t identity() const;
};

// From two of the sample service's uncut rows.
Comparison to_comparison(const Json& left, const std::string& left_run, const Json& right,
                         const std::string& right_run);

enum class Verdict { Left, Right, Tie };

struct Judged {
    std::unordered_set<uint64_t> identities;
    int64_t preferences = 0;
    int64_t ties = 0;
};

struct SavedVerdict {
    fs::path file;
    std::string line;
};

// "choices.ties.jsonl" for "choices.jsonl"
fs::path ties_file(const fs::path& preferences);

// These wait for the disk, and throw.

// Nothing if there is no such file. Refuses one that more rows would spoil.
Judged read_judged(const fs::path& preferences);
// Returns once it is on the disk. After a failure the file is as it was.
SavedVerdict save_verdict(const fs::path& preferences, const Comparison& comparison, Verdict verdict);
// Leaves every other line as it is.
void take_back(const SavedVerdict& saved);

}  // namespace reins::app
