// What the checks of prompts and of examples share.
#pragma once

#include "preflight/inspection.h"

namespace reins {

// As in "lines 3, 7, ...", where `unit` is "line".
std::string some_rows(const std::string& unit, const std::vector<int64_t>& numbers);

// Enters the file in the plan.
void record_data(Inspection& inspection, const std::string& split, const fs::path& file, size_t rows,
                 size_t left_out);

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

void check_chat_settings(Inspection& inspection, const ChatTemplate& chat_template, bool has_plain_prompts);

// With no `can_build`, or no policy, the files are only read.
void check_examples(Inspection& inspection, bool can_build);

// A reader's warnings, against `key` where they name no setting.
void report_notes(Inspection& inspection, const std::string& key, const std::vector<Problem>& notes);

}  // namespace reins
