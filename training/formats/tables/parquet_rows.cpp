#include "formats/tables/parquet_rows.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/libraries/libraries.h"
#include "base/process/subprocess.h"
#include "formats/tables/json_rows.h"
#include "formats/tables/text_lines.h"

namespace reins {
namespace {

// Owns one reins-parquet child process.
class ParquetProcess {
public:
    ParquetProcess(const Descriptor& file, std::string format) {
        std::vector<std::string> variables = environment_for(arrow_library());
        std::array<int, 2> ends{};
        if (::pipe2(ends.data(), O_CLOEXEC) != 0)
            throw std::system_error(errno, std::generic_category(), "Cannot make a pipe");
        output_ = Descriptor(ends[0]);
        const Descriptor write_end(ends[1]);

        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, file.get(), STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&actions, write_end.get(), STDOUT_FILENO);
        posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
        std::string program = program_path("reins-parquet");
        const std::array<char*, 3> arguments = {program.data(), format.data(), nullptr};
        const int error = posix_spawn(&pid_, program.c_str(), &actions, nullptr, arguments.data(),
                                      exec_argv(variables).data());
        posix_spawn_file_actions_destroy(&actions);
        if (error != 0) {
            throw InputError("", fmt::format("{} cannot be started: {}.", program, std::strerror(error)),
                             "It reads Parquet files. See `reins doctor`.");
        }
    }
    ParquetProcess(const ParquetProcess&) = delete;
    ParquetProcess& operator=(const ParquetProcess&) = delete;
    ~ParquetProcess() {
        // If SIGCHLD is ignored, an exited child is reaped at once and its pid may be reused, so check first.
        if (::waitpid(pid_, nullptr, WNOHANG) != 0) return;
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }

    const Descriptor& output() const { return output_; }

private:
    Descriptor output_;
    pid_t pid_ = 0;
};

// training/formats/parquet/main.cpp describes the output format.
void read_parquet_rows(DataFile& file, bool is_arrow, const RowVisitor& visit) {
    const char* format = is_arrow ? "Arrow" : "Parquet";
    const std::string fix =
        fmt::format("Download or write the file again. If it is not {}, set data.format.", format);
    const ParquetProcess process(file.from_start(), is_arrow ? "arrow" : "parquet");
    TextLines lines(file, process.output());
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
