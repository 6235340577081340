// Reads a data file as a stream of prompts with their columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/prompt_column.h"
#include "data/row_file.h"

namespace reins {

// With no data.prompt_column, takes "prompt", else "text", "query", "question", "messages" or
// "conversations", else Alpaca's fields, the start that a pair shares, or a row's only text field. Blank
// lines are no rows. Throws InputError with file, line and field.
class PromptRows {
public:
    PromptRows(const fs::path& file, const DataConfig& data);

    // With no `visit`, it only checks them.
    void each(const RowVisitor& visit = {});
    // Warnings about what was guessed. They are complete after a pass.
    const std::vector<Problem>& notes() const { return file_.notes(); }

private:
    RowFile file_;
    std::optional<RowForm> form_;  // empty for plain text
};

// All at once, of a small file, with the default settings.
std::vector<Row> read_rows(const fs::path& file, const std::optional<std::string>& prompt_column);

}  // namespace reins
