// A data file of any format as a stream of rows, before their prompts are picked.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// data.format, or else the ending of `name`, picks the format. Throws InputError with file, row and field.
class RowFile {
public:
    RowFile(const fs::path& name, const fs::path& path, const DataConfig& data);
    RowFile(const RowFile&) = delete;
    RowFile& operator=(const RowFile&) = delete;

    const std::vector<Problem>& notes() const { return file_.notes(); }
    // A text file's lines are in `prompt`, and all of any other row in `columns`.
    void each(const RowVisitor& visit) const { pass_(visit); }

private:
    DataFile file_;
    RowPass pass_;
};

// Whether it would be read as plain text. The file need not exist.
bool is_plain_text(const fs::path& file, const DataConfig& data);

}  // namespace reins
