// The files of data.train or data.eval as one stream of rows.
#pragma once

#include "assets/datasets/field_survey.h"
#include "assets/hub/dataset_files.h"
#include "formats/tables/row_file.h"

namespace reins {

std::vector<Shard> shards_of(const DataSource& source);
// Of one file, its own. Of several, that of their hashes in order.
std::string sha256_of_data(const DataSource& source);

// Everything here throws InputError with file, row and field.
class Dataset {
public:
    Dataset(const DataSource& source, DataConfig settings);

    const std::string& name() const { return name_; }
    bool has_columns() const { return has_columns_; }
    // Warnings about what was guessed or passed over. They are complete after a pass.
    const std::vector<Problem>& notes() const { return notes_; }
    void note(Problem note);

    // Goes on after a row that cannot be read or that `visit` refuses, and then throws all of those faults.
    // Refuses data with no row.
    void each(const RowVisitor& visit);

    // What `choose` makes of the fields. If it refuses them as they are written, it gets another try with
    // their names in lower case, or with Self-Instruct's nested fields brought up; rows then come that way.
    template <typename Choose>
    auto settle(Choose choose) {
        const FieldSurvey as_written = survey();
        try {
            return choose(as_written);
        } catch (const InputError& error) {
            if (!respell(as_written.fields)) refuse_with_causes(error);
        }
        return choose(survey());
    }

private:
    // Each row, also a faulty one, with its file's name.
    void scan(const std::function<void(Row&, const std::string&)>& visit);
    FieldSurvey survey();
    bool respell(const FieldNames& fields);
    // Faulty rows or a wrong guess are often why no layout fits.
    [[noreturn]] void refuse_with_causes(const InputError& error);

    std::string name_;
    DataConfig settings_;
    std::vector<Shard> shards_;
    std::vector<std::unique_ptr<RowFile>> open_;  // the first shards stay open between passes
    std::vector<Problem> notes_;
    bool has_columns_ = true;
    bool lowers_names_ = false;
    bool lifts_instance_ = false;
};

}  // namespace reins
