// What the checks of prompts and of examples share.
#pragma once

#include "control/preflight/inspection.h"

namespace reins {

// Enters the data in the plan.
void record_data(Inspection& inspection, const std::string& split, const DataSource& source, int64_t rows,
                 int64_t left_out);

// Refuses training data of which too much is left out. `chosen` of those rows are so by the user's choice.
void check_left_out(Inspection& inspection, int64_t rows, int64_t left_out, int64_t too_long,
                    int64_t chosen = 0);

// Counts the held-out prompts that are also trained on.
class Overlap {
public:
    void add(const Inspection& inspection, const std::string& prompt);
    // After record_data(). The very same file is told of elsewhere.
    void report(Inspection& inspection) const;

private:
    int64_t prompts_ = 0;
    int64_t trained_ = 0;
    std::string first_;
};

void note_trained_prompt(Inspection& inspection, const std::string& prompt);

// Where the prompts are chats. Also makes the template's end-of-turn token a stop token.
void check_chat_settings(Inspection& inspection, const ChatTemplate& chat_template,
                         const InspectedModel& policy);

// With no `can_build`, or no policy, the files are only read.
void check_examples(Inspection& inspection, bool can_build);

// A reader's warnings, against `key` where they name no setting.
void report_notes(Inspection& inspection, const std::string& key, const std::vector<Problem>& notes);

}  // namespace reins
