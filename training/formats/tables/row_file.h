// A data file of any format as a stream of rows, before their prompts are selected.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// data.format, or else the extension of `name`, selects the format. Throws InputError naming the file, row
// and field.
class RowFile {
public:
    RowFile(const fs::path& name, const fs::path& path, const DataConfig& data);
    RowFile(const RowFile&) = delete;
    RowFile& operator=(const RowFile&) = delete;

    const std::vector<Problem>& warnings() const { return file_.warnings(); }
    // A plain-text file's lines go in `prompt`. Other formats put every field in `columns`.
    void for_each_row(const RowVisitor& visit) const { reader_(visit); }

private:
    DataFile file_;
    RowScanner reader_;
};

// Whether the file would be read as plain text. It need not exist.
bool is_plain_text(const fs::path& file, const DataConfig& data);

}  // namespace reins
