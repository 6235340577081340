#include "data/row_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/field_names.h"
#include "data/json_lines.h"
#include "data/parquet_rows.h"
#include "data/plain_rows.h"
#include "data/size_limits.h"
#include "data/table_rows.h"

namespace reins {
namespace {

struct RowFormat {
    std::string_view name;  // as data.format has it
    std::array<std::string_view, 2> endings;
    RowPass (*open)(DataFile& file);
};

constexpr std::array kRowFormats = {RowFormat{"jsonl", {".jsonl", ".ndjson"}, open_json_lines},
                                    RowFormat{"json", {".json"}, open_json},
                                    RowFormat{"csv", {".csv"}, open_csv},
                                    RowFormat{"tsv", {".tsv", ".tab"}, open_tsv},
                                    RowFormat{"text", {".txt"}, open_plain_text},
                                    RowFormat{"parquet", {".parquet", ".pq"}, open_parquet}};

std::string format_ending(const fs::path& file) {
    const fs::path name = lower_case(file.filename().string());
    return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

const RowFormat* find_format(const fs::path& file, const DataConfig& data) {
    const std::string ending = format_ending(file);
    const auto* format = std::ranges::find_if(kRowFormats, [&](const RowFormat& candidate) {
        return data.file.format == "auto"
                   ? !ending.empty() && std::ranges::count(candidate.endings, ending) > 0
                   : candidate.name == data.file.format;
    });
    return format == kRowFormats.end() ? nullptr : format;
}

[[noreturn]] void refuse_format(const fs::path& file) {
    const std::string ending = format_ending(file);
    const bool is_workbook = ending == ".xlsx" || ending == ".xls" || ending == ".ods";
    const bool is_packed = ending == ".zip" || ending == ".zst" || ending == ".bz2" || ending == ".xz";
    throw InputError("",
                     ending.empty() ? file.string() + " has no ending that tells its format."
                                    : fmt::format("Cannot read prompts from {}: {} files are not supported.",
                                                  file.string(), ending),
                     is_workbook ? "Save the sheet as CSV."
                     : is_packed ? "Unpack it, or pack it with gzip."
                                 : "Give a .jsonl, .json, .csv, .tsv, .txt or .parquet file, or set "
                                   "data.format to what this one is.");
}

void lower_names(Json& columns) {
    Json lowered = Json::object();
    for (auto& [name, value] : columns.get_ref<Json::object_t&>())
        lowered[lower_case(name)] = std::move(value);
    columns = std::move(lowered);
}

void lift_instance(Json& columns) {
    const char* fix =
        R"(Give each instance a row of its own, as in "instances": [{"input": "", "output": "Yes"}].)";
    const Json instances = required_field(columns, "instances", fix);
    if (!instances.is_array() || instances.size() != 1 || !instances[0].is_object())
        throw InputError("", R"(the field "instances" is not a list of exactly one object.)", fix);
    columns.erase("instances");
    for (const auto& [name, value] : instances[0].items()) {
        if (!columns.emplace(name, Json(value)).second)
            throw InputError("", fmt::format("the field \"{}\" is in its instance too.", name),
                             "Keep one of them.");
    }
}

}  // namespace

RowFile::RowFile(const fs::path& file, const DataConfig& data) : file_(file, data) {
    const RowFormat* format = find_format(file, data);
    if (format == nullptr) refuse_format(file);
    has_columns_ = format->name != "text";
    pass_ = format->open(file_);
}

void RowFile::each(const RowVisitor& visit) {
    bool has_rows = false;
    pass_([&](Row& row) {
        has_rows = true;
        try {
            if (lowers_names_) lower_names(row.columns);
            if (lifts_instance_) lift_instance(row.columns);
        } catch (const InputError& error) {
            refuse_row(name(), row, error);
        }
        visit(row);
    });
    if (!has_rows) throw InputError("", name().string() + " has no rows.", "Put at least one prompt in it.");
}

FieldSurvey RowFile::survey() {
    FieldSurvey survey;
    each([&](const Row& row) {
        survey.see(row.columns);
        if (survey.fields.size() <= kMostFields) return;
        refuse_row(name(), row,
                   {"", fmt::format("with it the rows have more than {} different fields.", kMostFields),
                    "Give all rows the same fields."});
    });
    return survey;
}

bool RowFile::respell(const FieldNames& fields) {
    lowers_names_ = need_lower_case({fields.begin(), fields.end()});
    lifts_instance_ = fields.contains("instruction") && fields.contains("instances");
    return lowers_names_ || lifts_instance_;
}

void RowFile::refuse_with_notes(const InputError& error) const {
    std::vector<Problem> problems = error.problems();
    problems.insert(problems.end(), notes().begin(), notes().end());
    throw InputError(std::move(problems));
}

bool is_plain_text(const fs::path& file, const DataConfig& data) {
    const RowFormat* format = find_format(file, data);
    return format != nullptr && format->name == "text";
}

}  // namespace reins
