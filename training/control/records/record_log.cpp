#include "control/records/record_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "base/files/file_copy.h"
#include "base/json/json_lines.h"

namespace reins {
namespace {

int64_t size_or_zero(const fs::path& file) {
    return fs::exists(file) ? static_cast<int64_t>(fs::file_size(file)) : 0;
}

fs::path new_overtaken_folder(const RunFolder& run) {
    for (int number = 1;; ++number) {
        fs::path folder = run.file("overtaken") / std::to_string(number);
        if (fs::create_directories(folder)) return folder;
    }
}

void move_tail(const RunFolder& run, Stream stream, int64_t from, const fs::path& folder,
               std::vector<Problem>& warnings) {
    const fs::path file = run.stream(stream);
    const fs::path to = folder / file.filename();
    const bool torn = std::ifstream(file, std::ios::binary).seekg(-1, std::ios::end).get() != '\n';
    try {
        copy_range(file, from, size_or_zero(file), to);
    } catch (const std::exception&) {
        std::error_code ignored;
        for (const fs::path& made : {to, folder}) fs::remove(made, ignored);
        throw;
    }
    fs::resize_file(file, from);
    if (!torn) return;
    warnings.push_back(
        {"", fmt::format("{} ended in an incomplete line, as after a crash.", file.filename().string()),
         fmt::format("It was moved to {}.", run.relative_path(to).string()), Problem::Level::Warning});
}

// Throws InputError if a file is shorter than its entry in `sizes`.
std::map<Stream, int64_t> checked_sizes(const RunFolder& run, const RecordSizes& sizes) {
    std::map<Stream, int64_t> checked;
    for (const Stream stream : {Stream::Metrics, Stream::Samples}) {
        const auto found = sizes.find(to_string(stream));
        checked[stream] = found != sizes.end() ? found->second : 0;
        if (size_or_zero(run.stream(stream)) < checked[stream]) {
            throw InputError(
                "", fmt::format("{} is shorter than it was at the checkpoint.", run.stream(stream).string()),
                "Restore the file, fork from an earlier checkpoint, or export this one and train from that "
                "model.");
        }
    }
    return checked;
}

// The offset at which the events up to the checkpoint of `step` end. After a kill, the checkpoint's own event
// may be missing.
int64_t end_of_events(const RunFolder& run, int step) {
    int64_t end = 0;
    for (const FileLine& line : read_lines(run.stream(Stream::Events), 0, INT64_MAX)) {
        const Json event = Json::parse(line.text, nullptr, false);
        if (!event.is_object()) continue;
        const Json event_step = event.value("step", Json());
        if (event_step < step || (event_step == step && event.value("type", Json()) == "checkpoint"))
            end = line.next;
    }
    return end;
}

// Later steps' events can come between the start of a save, at `offset`, and its checkpoint event.
std::string event_of_checkpoint(const RunFolder& run, int step, int64_t offset) {
    for (const FileLine& line : read_lines(run.stream(Stream::Events), offset, INT64_MAX)) {
        const Json event = Json::parse(line.text, nullptr, false);
        if (event.is_object() && event.value("type", Json()) == "checkpoint" &&
            event.value("step", Json()) == step)
            return to_line(event);
    }
    return "";
}

}  // namespace

RecordLog::RecordLog(const RunFolder& run, OnAppend on_append) : run_(run), on_append_(std::move(on_append)) {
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
    if (on_append_) on_append_(stream, before, lines);
}

RecordSizes RecordLog::sync() {
    RecordSizes sizes;
    for (const Stream stream : kStreams) {
        sync_to_disk(run_.stream(stream));
        sizes[to_string(stream)] = size_or_zero(run_.stream(stream));
    }
    return sizes;
}

fs::path set_aside_later_records(const RunFolder& run, const RecordSizes& kept,
                                 std::vector<Problem>& warnings) {
    fs::path folder;
    for (const auto& [stream, bytes] : checked_sizes(run, kept)) {
        if (size_or_zero(run.stream(stream)) == bytes) continue;
        if (folder.empty()) folder = new_overtaken_folder(run);
        move_tail(run, stream, bytes, folder, warnings);
    }
    return folder;
}

void set_aside_incomplete_event(const RunFolder& run, std::vector<Problem>& warnings) {
    const fs::path events = run.stream(Stream::Events);
    const auto complete_bytes =
        fs::exists(events) ? static_cast<int64_t>(read_file(events).rfind('\n') + 1) : 0;
    if (complete_bytes < size_or_zero(events))
        move_tail(run, Stream::Events, complete_bytes, new_overtaken_folder(run), warnings);
}

void copy_records(const RunFolder& from, int step, const RecordSizes& sizes, const RunFolder& to) {
    std::map<Stream, int64_t> ends = checked_sizes(from, sizes);
    const auto events = sizes.find(to_string(Stream::Events));
    const bool knows_events =
        events != sizes.end() && events->second <= size_or_zero(from.stream(Stream::Events));
    ends[Stream::Events] = knows_events ? events->second : end_of_events(from, step);
    for (const auto& [stream, end] : ends) copy_range(from.stream(stream), 0, end, to.stream(stream));
    if (knows_events) RecordLog(to).append(Stream::Events, event_of_checkpoint(from, step, events->second));
}

}  // namespace reins
