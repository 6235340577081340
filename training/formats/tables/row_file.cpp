#include "formats/tables/row_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/tables/field_names.h"
#include "formats/tables/json_rows.h"
#include "formats/tables/parquet_rows.h"
#include "formats/tables/plain_rows.h"
#include "formats/tables/table_rows.h"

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
                                    RowFormat{"parquet", {".parquet", ".pq"}, open_parquet},
                                    RowFormat{"arrow", {".arrow"}, open_arrow}};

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
                                 : "Give a .jsonl, .json, .csv, .tsv, .txt, .parquet or .arrow file, or set "
                                   "data.format to what this one is.");
}

}  // namespace

RowFile::RowFile(const fs::path& name, const fs::path& path, const DataConfig& data)
    : file_(name, path, data) {
    const RowFormat* format = find_format(name, data);
    if (format == nullptr) refuse_format(name);
    pass_ = format->open(file_);
}

bool is_plain_text(const fs::path& file, const DataConfig& data) {
    const RowFormat* format = find_format(file, data);
    return format != nullptr && format->name == "text";
}

}  // namespace reins
