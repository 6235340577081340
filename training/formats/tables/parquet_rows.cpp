#include "formats/tables/parquet_rows.h"

#include <fmt/format.h>
#include <unistd.h>

#include <system_error>

#include "base/libraries/libraries.h"
#include "base/process/pipes.h"
#include "base/process/subprocess.h"
#include "formats/tables/json_rows.h"
#include "formats/tables/text_lines.h"

namespace reins {
namespace {

Subprocess start_parquet_reader(const Descriptor& file, const char* format, const Descriptor& output) {
    const std::string program = program_path("reins-parquet");
    SubprocessOptions options{.descriptors = {{STDIN_FILENO, file.get()}, {STDOUT_FILENO, output.get()}},
                              .close_other_descriptors = true,
                              .environment = environment_for(arrow_library())};
    try {
        return {{program, format}, std::move(options)};
    } catch (const std::system_error& error) {
        throw InputError("", fmt::format("{} cannot be started: {}.", program, error.code().message()),
                         "It reads Parquet files. See `reins doctor`.");
    }
}

// training/formats/parquet/main.cpp describes the output format.
void read_parquet_rows(DataFile& file, bool is_arrow, const RowVisitor& visit) {
    const char* format = is_arrow ? "Arrow" : "Parquet";
    const std::string fix =
        fmt::format("Download or write the file again. If it is not {}, set data.format.", format);
    Pipe rows = make_pipe();
    const Subprocess reader =
        start_parquet_reader(file.from_start(), is_arrow ? "arrow" : "parquet", rows.write_end);
    rows.write_end = {};
    TextLines lines(file, rows.read_end);
    for (TextLine line; lines.next(line);) {
        Row row{.line = line.number, .line_unit = RowUnit::Row};
        if (line.text.starts_with('{') && line.text.ends_with('}')) {
            parse_json_row(line.text, row);
            visit(row);
            continue;
        }
        const Json end = Json::parse(line.text, nullptr, false);
        if (!end.is_array()) break;
        if (end.empty()) return;
        if (end.size() > 1) refuse_row(file.name(), row, {"", end[0], end[1]});
        throw InputError(
            "",
            fmt::format("Cannot read {} as {}: {}", file.name().string(), format, end[0].get<std::string>()),
            fix);
    }
    throw InputError("", fmt::format("reins-parquet ended before the last row of {}.", file.name().string()),
                     fix);
}

}  // namespace

RowScanner open_parquet(DataFile& file) {
    file.unpack();
    return [&file](const RowVisitor& visit) { read_parquet_rows(file, false, visit); };
}

RowScanner open_arrow(DataFile& file) {
    file.unpack();
    return [&file](const RowVisitor& visit) { read_parquet_rows(file, true, visit); };
}

}  // namespace reins
