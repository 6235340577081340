// Helpers shared by the checks of prompts and of examples.
#pragma once

#include "control/preflight/inspection.h"

namespace reins {

// Records the data's name, hash and row counts in the plan.
void record_data(Inspection& inspection, const std::string& split, const DataSource& source, int64_t rows,
                 int64_t skipped);

// Reports an error if too many training rows are skipped. `intended` of the skipped rows are the user's
// choice.
void check_skipped_rows(Inspection& inspection, int64_t rows, int64_t skipped, int64_t too_long,
                        int64_t intended = 0);

// Checks data.exclude_rows against the training data, and ties the list to that data. `excluded` of the
// `usable` rows are on the list. Call after record_data().
void check_excluded_rows(Inspection& inspection, int64_t usable, int64_t excluded);

// Counts the eval prompts that are also training prompts.
class EvalOverlap {
public:
    void add(const Inspection& inspection, const std::string& prompt);
    // Call after record_data(). An eval file that equals the training file is reported elsewhere.
    void report(Inspection& inspection) const;

private:
    int64_t prompts_ = 0;
    int64_t trained_ = 0;
    std::string first_;
};

void note_trained_prompt(Inspection& inspection, const std::string& prompt);

// Adds the token to the run's configuration, where the ranks and exports read it, unless it stops already.
void add_stop_token(Inspection& inspection, TokenId token);

// For chat prompts. Also makes the template's end-of-turn token a stop token.
void check_chat_settings(Inspection& inspection, const ChatTemplate& chat_template,
                         const InspectedModel& policy);

// Without `can_build` or a policy, the files are only read.
void check_examples(Inspection& inspection, bool can_build);

// Reports a data reader's warnings. Those that name no setting get `key`.
void report_notes(Inspection& inspection, const std::string& key, const std::vector<Problem>& notes);

}  // namespace reins
