// Reads a dataset as prompts, examples or pairs: the one way from a file to an algorithm's rows.
#pragma once

#include "assets/datasets/dataset.h"
#include "assets/datasets/unused_fields.h"

namespace reins {

// Blank lines are no rows. Throws InputError with file, line and field.
class ExampleRows {
public:
    using Visitor = std::function<void(ExampleRow&)>;

    ExampleRows(const DataSource& source, const DataConfig& data, RowUse use);

    // With no `visit`, it only checks them. An InputError from `visit` gets the row's place.
    void each(const Visitor& visit = {});
    // Warnings about what was guessed or passed over. They are complete after a pass.
    const std::vector<Problem>& notes() const { return dataset_.notes(); }

private:
    Dataset dataset_;
    // Both are empty for plain text.
    std::optional<RowLayout> layout_;
    std::optional<UnusedFields> unused_;
};

}  // namespace reins
