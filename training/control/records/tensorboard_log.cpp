#include "control/records/tensorboard_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <set>

#include "base/json/json_limits.h"
#include "base/json/json_lines.h"
#include "formats/tensorboard/tfevents.h"

namespace reins {
namespace {

constexpr std::string_view kEventFilePrefix = "events.out.tfevents.";
constexpr std::string_view kEventFileSuffix = ".reins";

// In the order in which TensorBoard reads them. Other programs' files are left alone.
std::set<fs::path> own_event_files(const fs::path& folder) {
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename();
        if (name.starts_with(kEventFilePrefix) && name.ends_with(kEventFileSuffix))
            files.insert(entry.path());
    }
    return files;
}

// The name sorts after the existing files, even if the clock has gone back.
fs::path next_event_file(const fs::path& folder, const std::set<fs::path>& files) {
    int64_t last = 0;
    if (!files.empty()) {
        const std::string name = files.rbegin()->filename();
        std::from_chars(name.data() + kEventFilePrefix.size(), name.data() + name.size(), last);
    }
    const int64_t second = std::max(static_cast<int64_t>(seconds_since_1970()) - 1, last) + 1;
    return folder / fmt::format("{}{:010}{}", kEventFilePrefix, second, kEventFileSuffix);
}

// Truncates each file before its first record that is damaged or not among `steps`, and returns the steps
// that remain. A file keeps its first record, since a TensorBoard that is reading the file must still find
// it.
std::set<int64_t> truncate_event_files(const std::set<fs::path>& files, const std::vector<int64_t>& steps) {
    std::set<int64_t> kept;
    for (const fs::path& name : files) {
        std::ifstream file(name, std::ios::binary);
        int64_t end = 0;
        for (; const auto record = tfevents::read_record(file); end = file.tellg()) {
            if (!record->has_scalars) continue;
            // Everything after a gap is dropped too, so that the steps are always in order.
            if (kept.size() == steps.size() || steps[kept.size()] != record->step) break;
            kept.insert(record->step);
        }
        if (end == 0) {
            fs::remove(name);
        } else if (std::cmp_less(end, fs::file_size(name))) {
            fs::resize_file(name, end);
        }
    }
    return kept;
}

std::string scalars_record(double time, const StepMetrics& metrics) {
    std::vector<std::pair<std::string, double>> values;
    for (const StepMetrics::Entry& metric : metrics.entries()) {
        if (metric.name != "step") values.emplace_back(metric.name, metric.value);
    }
    return tfevents::scalars(time, metrics.step(), values);
}

struct MetricLines {
    std::vector<int64_t> steps;
    std::vector<int64_t> offsets;
};

// Does not parse the lines as JSON, since a resume of a long run finds nearly all of them already copied.
MetricLines find_metric_lines(const fs::path& metrics) {
    constexpr std::string_view key = R"("step":)";
    constexpr int64_t chunk_bytes = 1 << 20;
    MetricLines found;
    for (auto lines = read_lines(metrics, 0, chunk_bytes); !lines.empty();
         lines = read_lines(metrics, lines.back().next, chunk_bytes)) {
        for (const FileLine& line : lines) {
            const std::string& text = line.text;
            const size_t at = text.find_first_of("0123456789", text.find(key));
            if (at == std::string::npos) continue;
            int64_t step = 0;
            std::from_chars(text.data() + at, text.data() + text.size(), step);
            found.steps.push_back(step);
            found.offsets.push_back(line.offset);
        }
    }
    return found;
}

// The lines have no timestamp, so their times are counted back from now by each step's duration.
std::string records_from(const fs::path& file, int64_t offset) {
    std::vector<std::string> records;
    const std::vector<FileLine> lines = read_lines(file, offset, INT64_MAX);
    double time = seconds_since_1970();
    for (size_t left = lines.size(); left > 0; --left) {
        const Json metrics = json_or_discarded(lines[left - 1].text);
        if (!metrics.is_object() || !metrics.value("step", Json()).is_number_integer()) continue;
        records.push_back(scalars_record(time, metrics_from_json(metrics)));
        const double seconds = number_from_json(metrics.value("time/step", Json())).value_or(0);
        if (std::isfinite(seconds)) time -= seconds;
    }
    std::string bytes;
    for (; !records.empty(); records.pop_back()) bytes += records.back();
    return bytes;
}

std::string tensorboard_failure(const std::system_error& error) {
    return fmt::format(
        "The files in tensorboard/ cannot be written: {}. Training continues, and they will catch up once "
        "they can be written.",
        error.code().message());
}

}  // namespace

std::optional<std::string> TensorBoardLog::sync_with_metrics() {
    file_ = {};
    try {
        const fs::path folder = run_.file("tensorboard");
        fs::create_directory(folder);
        const std::set<fs::path> files = own_event_files(folder);
        const MetricLines lines = find_metric_lines(run_.stream(Stream::Metrics));
        const std::set<int64_t> kept = truncate_event_files(files, lines.steps);
        const double now = seconds_since_1970();
        std::string records =
            tfevents::file_version(now) + tfevents::session_start(now, kept.empty() ? 0 : *kept.rbegin() + 1);
        if (kept.size() < lines.steps.size())
            records += records_from(run_.stream(Stream::Metrics), lines.offsets[kept.size()]);
        name_ = next_event_file(folder, files);
        Descriptor file = open_file(name_, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
        try {
            write_all(file, records, name_);
        } catch (const std::system_error&) {
            std::error_code ignored;
            fs::remove(name_, ignored);  // the run's own records need the disk space more
            throw;
        }
        file_ = std::move(file);
        return std::nullopt;
    } catch (const std::system_error& error) {
        return tensorboard_failure(error);
    }
}

std::optional<std::string> TensorBoardLog::add(const StepMetrics& metrics) {
    if (!file_) return sync_with_metrics();
    try {
        write_all(file_, scalars_record(seconds_since_1970(), metrics), name_);
        return std::nullopt;
    } catch (const std::system_error& error) {
        file_ = {};
        return tensorboard_failure(error);
    }
}

}  // namespace reins
