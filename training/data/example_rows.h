// Reads the rows of the offline algorithms, in any of their forms, as a prompt and its responses.
#pragma once

#include <vector>

#include "data/row_file.h"

namespace reins {

struct ExampleRow {
    Row row;  // the responses are not among its columns
    // One, or the chosen and the rejected: each a text, or the messages that follow the prompt. A plain text
    // has none, and stands in `row.prompt`.
    std::vector<Json> responses;
    bool is_undesired = false;     // by the "label" of TRL's unpaired form
    bool is_conversation = false;  // the file has no prompt apart, so the last answer was taken as response
    double margin = 0;
};

// Throws InputError with file, line and field.
class ExampleRows {
public:
    using Visitor = std::function<void(ExampleRow&)>;

    ExampleRows(const fs::path& file, const DataConfig& data, bool pairs);

    // With no `visit`, it only checks them.
    void each(const Visitor& visit = {});
    // Warnings about what was guessed. They are complete after a pass.
    const std::vector<Problem>& notes() const { return file_.notes(); }

private:
    RowFile file_;
    Visitor take_apart_;
};

}  // namespace reins
