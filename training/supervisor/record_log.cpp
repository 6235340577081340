#include "supervisor/record_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "contract/problem.h"

namespace reins {
namespace {

int64_t size_or_zero(const fs::path& file) {
    return fs::exists(file) ? static_cast<int64_t>(fs::file_size(file)) : 0;
}

void move_tail(const fs::path& file, int64_t from, const fs::path& to) {
    std::ifstream in(file, std::ios::binary);
    std::ofstream out(to, std::ios::binary);
    if (!in.seekg(from) || !(out << in.rdbuf()).flush()) {
        throw std::runtime_error(fmt::format("Cannot copy the end of {} to {}.", file.string(), to.string()));
    }
    sync_to_disk(to);
    fs::resize_file(file, from);
}

}  // namespace

RecordLog::RecordLog(const RunFolder& run) : run_(run) {
    for (const Stream stream : kStreams) {
        files_.at(static_cast<size_t>(stream)) =
            open_file(run_.stream(stream), O_WRONLY | O_CREAT | O_APPEND);
    }
}

void RecordLog::append(Stream stream, std::string_view lines) {
    const Descriptor& file = files_.at(static_cast<size_t>(stream));
    const off_t before = ::lseek(file.get(), 0, SEEK_END);
    try {
        write_all(file, lines, run_.stream(stream));
    } catch (const std::system_error&) {
        std::error_code ignored;
        fs::resize_file(run_.stream(stream), before, ignored);
        throw;
    }
}

std::map<std::string, int64_t> RecordLog::sync() {
    std::map<std::string, int64_t> sizes;
    for (const Stream stream : {Stream::Metrics, Stream::Samples}) {
        sync_to_disk(run_.stream(stream));
        sizes[to_string(stream)] = size_or_zero(run_.stream(stream));
    }
    return sizes;
}

fs::path set_aside_overtaken(const RunFolder& run, const std::map<std::string, int64_t>& kept_bytes) {
    std::map<Stream, int64_t> kept;
    for (const Stream stream : {Stream::Metrics, Stream::Samples}) {
        const auto found = kept_bytes.find(to_string(stream));
        kept[stream] = found != kept_bytes.end() ? found->second : 0;
        if (size_or_zero(run.stream(stream)) < kept[stream]) {
            throw InputError(
                "", fmt::format("{} is shorter than it was at the checkpoint.", run.stream(stream).string()),
                "Restore the file, or export the checkpoint and train from that model.");
        }
    }
    const fs::path events = run.stream(Stream::Events);
    kept[Stream::Events] = fs::exists(events) ? static_cast<int64_t>(read_file(events).rfind('\n') + 1) : 0;

    fs::path folder;
    for (const auto& [stream, bytes] : kept) {
        if (size_or_zero(run.stream(stream)) == bytes) continue;
        for (int number = 1; folder.empty(); ++number) {
            const fs::path candidate = run.root() / "overtaken" / std::to_string(number);
            if (fs::create_directories(candidate)) folder = candidate;
        }
        move_tail(run.stream(stream), bytes, folder / run.stream(stream).filename());
    }
    return folder;
}

}  // namespace reins
