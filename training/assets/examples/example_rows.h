// Reads a dataset as prompts, examples or pairs. Every algorithm gets its rows this way.
#pragma once

#include "assets/datasets/dataset.h"
#include "assets/datasets/unused_fields.h"

namespace reins {

// Blank lines are skipped. Throws InputError with the file, line and field.
class ExampleRows {
public:
    using Visitor = std::function<void(ExampleRow&)>;

    ExampleRows(const DataSource& source, const DataConfig& data, RowUse use);

    // With no `visit`, only validates the rows. An InputError from `visit` gets the row's location.
    void each(const Visitor& visit = {});
    // Warnings about what was guessed or skipped. They are complete once all rows have been read.
    const std::vector<Problem>& notes() const { return dataset_.notes(); }

private:
    Dataset dataset_;
    // Both are empty for plain text.
    std::optional<RowLayout> layout_;
    std::optional<UnusedFields> unused_;
};

}  // namespace reins
