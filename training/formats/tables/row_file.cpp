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
    std::string_view name;  // the value of data.format
    std::array<std::string_view, 2> extensions;
    RowScanner (*open)(DataFile& file);
};

constexpr std::array kRowFormats = {RowFormat{"jsonl", {".jsonl", ".ndjson"}, open_json_lines},
                                    RowFormat{"json", {".json"}, open_json},
                                    RowFormat{"csv", {".csv"}, open_csv},
                                    RowFormat{"tsv", {".tsv", ".tab"}, open_tsv},
                                    RowFormat{"text", {".txt"}, open_plain_text},
                                    RowFormat{"parquet", {".parquet", ".pq"}, open_parquet},
                                    RowFormat{"arrow", {".arrow"}, open_arrow}};

std::string format_extension(const fs::path& file) {
    const fs::path name = lower_case(file.filename().string());
    return (name.extension() == ".gz" ? name.stem() : name).extension().string();
}

const RowFormat* find_format(const fs::path& file, const DataConfig& data) {
    const std::string extension = format_extension(file);
    const auto* format = std::ranges::find_if(kRowFormats, [&](const RowFormat& candidate) {
        return data.file.format == "auto"
                   ? !extension.empty() && std::ranges::count(candidate.extensions, extension) > 0
                   : candidate.name == data.file.format;
    });
    return format == kRowFormats.end() ? nullptr : format;
}

[[noreturn]] void refuse_format(const fs::path& file) {
    const std::string extension = format_extension(file);
    const bool is_workbook = extension == ".xlsx" || extension == ".xls" || extension == ".ods";
    const bool is_archive =
        extension == ".zip" || extension == ".zst" || extension == ".bz2" || extension == ".xz";
    throw InputError("",
                     extension.empty()
                         ? file.string() + " has no extension to identify its format."
                         : fmt::format("Cannot read prompts from {}: {} files are not supported.",
                                       file.string(), extension),
                     is_workbook  ? "Save the sheet as CSV."
                     : is_archive ? "Unpack it, or compress it with gzip."
                                  : "Use a .jsonl, .json, .csv, .tsv, .txt, .parquet or .arrow file, or set "
                                    "data.format to this file's format.");
}

}  // namespace

RowFile::RowFile(const fs::path& name, const fs::path& path, const DataConfig& data)
    : file_(name, path, data) {
    const RowFormat* format = find_format(name, data);
    if (format == nullptr) refuse_format(name);
    reader_ = format->open(file_);
}

bool is_plain_text(const fs::path& file, const DataConfig& data) {
    const RowFormat* format = find_format(file, data);
    return format != nullptr && format->name == "text";
}

}  // namespace reins
