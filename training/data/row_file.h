// A data file of any format as a stream of rows, before their prompts are picked.
#pragma once

#include "data/data_file.h"
#include "data/field_survey.h"

namespace reins {

// data.format, or else the file's ending, picks the format. Throws InputError with file, row and field.
class RowFile {
public:
    RowFile(const fs::path& file, const DataConfig& data);
    RowFile(const RowFile&) = delete;
    RowFile& operator=(const RowFile&) = delete;

    const fs::path& name() const { return file_.name(); }
    const std::vector<Problem>& notes() const { return file_.notes(); }
    DataFile& file() { return file_; }
    bool has_columns() const { return has_columns_; }

    // A text file's lines are in `prompt`, and all of any other row in `columns`. Refuses a file with no row.
    void each(const RowVisitor& visit);

    // What `choose` makes of the fields. If it refuses them as they are written, it gets another try with
    // their names in lower case, or with Self-Instruct's nested fields brought up; rows then come that way.
    template <typename Choose>
    auto settle(Choose choose) {
        const FieldSurvey as_written = survey();
        try {
            return choose(as_written);
        } catch (const InputError& error) {
            if (!respell(as_written.fields)) refuse_with_notes(error);
        }
        return choose(survey());
    }

private:
    FieldSurvey survey();
    bool respell(const FieldNames& fields);
    // A wrong guess is often the cause.
    [[noreturn]] void refuse_with_notes(const InputError& error) const;

    DataFile file_;
    RowPass pass_;
    bool has_columns_ = false;
    bool lowers_names_ = false;
    bool lifts_instance_ = false;
};

// Whether it would be read as plain text. The file need not exist.
bool is_plain_text(const fs::path& file, const DataConfig& data);

}  // namespace reins
