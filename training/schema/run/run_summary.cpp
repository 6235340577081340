#include "schema/run/run_summary.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/problem.h"
#include "schema/replies/field_list.h"

namespace reins {
namespace {

constexpr int64_t kSparklinePoints = 24;
constexpr int64_t kSparklineBlock = 4096;
constexpr double kNoSparklineValue = std::numeric_limits<double>::quiet_NaN();

fs::path label_file(const RunFolder& run) {
    return run.file("label.json");
}

// Searches for the key instead of parsing, since `text` may begin and end in the middle of a line.
std::vector<double> scan_metric_values(std::string_view text, std::string_view quoted_key) {
    std::vector<double> values;
    for (size_t at = text.find(quoted_key); at != std::string_view::npos; at = text.find(quoted_key, at)) {
        at = text.find_first_not_of(": ", at + quoted_key.size());
        const size_t end = text.find_first_of(",}", at);
        if (end == std::string_view::npos) break;
        double value = kNoSparklineValue;  // stays NaN for "nan" and "inf"
        std::from_chars(text.data() + at, text.data() + end, value);
        values.push_back(value);
    }
    return values;
}

std::vector<double> read_sparkline(const fs::path& metrics, std::string_view quoted_key) {
    const Descriptor file(::open(metrics.c_str(), O_RDONLY | O_CLOEXEC));
    const int64_t size = file ? ::lseek(file.get(), 0, SEEK_END) : 0;
    const auto values_at = [&](int64_t offset, int64_t bytes) {
        std::string text(static_cast<size_t>(bytes), '\0');
        text.resize(std::max<ssize_t>(0, ::pread(file.get(), text.data(), text.size(), offset)));
        return scan_metric_values(text, quoted_key);
    };
    std::vector<double> values;
    if (size > kSparklinePoints * kSparklineBlock) {
        for (int64_t point = 0; point < kSparklinePoints; ++point) {
            const int64_t offset = (size - kSparklineBlock) * point / (kSparklinePoints - 1);
            std::ranges::copy(values_at(offset, kSparklineBlock), std::back_inserter(values));
        }
    } else if (size > 0) {
        values = values_at(0, size);
    }
    const size_t points = std::min<size_t>(values.size(), kSparklinePoints);
    std::vector<double> means(points);
    for (size_t point = 0; point < points; ++point) {
        const size_t first = values.size() * point / points;
        const size_t end = values.size() * (point + 1) / points;
        for (size_t i = first; i < end; ++i) means[point] += values[i] / static_cast<double>(end - first);
    }
    return means;
}

}  // namespace

RunLabel read_label(const RunFolder& run) {
    if (std::error_code ignored; !fs::exists(label_file(run), ignored)) return {};
    try {
        const Json label = read_json_file(label_file(run));
        return {label.value("title", ""), label.value("notes", ""),
                label.value("tags", std::vector<std::string>()), label.value("sweep", "")};
    } catch (const Json::exception&) {
        throw InputError(
            "",
            label_file(run).string() +
                R"( is not an object with the strings "title", "notes" and "sweep", and a list of strings "tags".)",
            "Fix the file, or remove it.");
    }
}

void write_label(const RunFolder& run, const RunLabel& label) {
    Json stored = {{"title", label.title}, {"notes", label.notes}};
    if (!label.tags.empty()) stored["tags"] = label.tags;
    if (!label.sweep.empty()) stored["sweep"] = label.sweep;
    write_file_atomically(label_file(run), to_pretty(stored));
}

RunSummary summarize(const RunFolder& run) {
    RunSummary summary{.folder = run.root(),
                       .elsewhere = run.root().parent_path() != RunFolder(runs_folder()).root()};
    try {
        summary.label = read_label(run);
    } catch (const InputError& error) {
        summary.label.notes = error.what();
    }
    try {
        summary.status = RunFolder::open(run.root()).read_status();
        const bool by_loss = !summary.status.reward && summary.status.loss;
        summary.sparkline =
            read_sparkline(run.stream(Stream::Metrics), by_loss ? R"("loss/total")" : R"("reward/mean")");
    } catch (const std::exception& error) {
        summary.status = {.state = RunState::Failed, .diagnosis = Diagnosis{.text = error.what()}};
    }
    return summary;
}

std::vector<RunSummary> summarize_known_runs() {
    std::vector<RunSummary> runs;
    for (const RunFolder& run : known_runs()) runs.push_back(summarize(run));
    std::ranges::stable_sort(runs, {}, [](const RunSummary& run) { return run.status.started; });
    return runs;
}

void to_json(Json& json, const Status& status) {
    json = to_json(status);
}

void from_json(const Json& json, Status& status) {
    status = status_from_json(json);
}

REINS_REPLY_FIELDS(RunSummary, field("run", it.folder), field("title", it.label.title),
                   field("notes", it.label.notes), field("elsewhere", it.elsewhere),
                   field("sparkline", it.sparkline), field("", it.status))

}  // namespace reins
