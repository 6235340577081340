// Reads the files of data.train or data.eval as one stream of rows.
#pragma once

#include "assets/datasets/field_stats.h"
#include "assets/hub/dataset_files.h"
#include "formats/tables/row_file.h"

namespace reins {

std::vector<Shard> shards_of(const DataSource& source);
// For one file, its hash. For several, the hash of their hashes in order.
std::string sha256_of_data(const DataSource& source);

// Every method throws InputError with the file, row and field.
class Dataset {
public:
    Dataset(const DataSource& source, DataConfig settings);

    const std::string& name() const { return name_; }
    bool has_columns() const { return has_columns_; }
    // Warnings about what was guessed or skipped. They are complete once all rows have been read.
    const std::vector<Problem>& notes() const { return notes_; }
    void note(Problem note);

    // Continues past rows that cannot be read or that `visit` refuses, then throws all their errors together.
    // Also throws if there are no rows.
    void each(const RowVisitor& visit);

    // Returns `choose(field stats)`. If `choose` refuses the fields as written, it is called again with
    // lower-case field names, or with Self-Instruct's nested fields flattened. Later reads then return rows
    // in that form.
    template <typename Choose>
    auto resolve_layout(Choose choose) {
        const FieldStats as_written = field_stats();
        try {
            return choose(as_written);
        } catch (const InputError& error) {
            if (!normalize_fields(as_written.fields)) refuse_with_causes(error);
        }
        return choose(field_stats());
    }

private:
    // Visits each row, including invalid ones, with its file's name.
    void scan(const std::function<void(Row&, const std::string&)>& visit);
    FieldStats field_stats();
    bool normalize_fields(const FieldNames& fields);
    // Adds row errors and warnings to `error`, since invalid rows or a wrong guess are often why no layout
    // fits.
    [[noreturn]] void refuse_with_causes(const InputError& error);

    std::string name_;
    DataConfig settings_;
    std::vector<Shard> shards_;
    int blank_rows_;
    std::vector<std::unique_ptr<RowFile>> open_;  // the first shards stay open between reads
    std::vector<Problem> notes_;
    bool has_columns_ = true;
    bool lower_cases_names_ = false;
    bool flattens_instance_ = false;
};

}  // namespace reins
