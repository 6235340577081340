#include "schema/run/run_summary.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <set>

#include "base/problem.h"
#include "schema/config/config_file.h"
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
    // find() would stop at every quote, which is several times slower.
    const auto find_key = [&](size_t from) {
        const void* found =
            ::memmem(text.data() + from, text.size() - from, quoted_key.data(), quoted_key.size());
        return found != nullptr ? static_cast<size_t>(static_cast<const char*>(found) - text.data())
                                : std::string_view::npos;
    };
    for (size_t at = find_key(0); at != std::string_view::npos; at = find_key(at)) {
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

std::string why_no_run(const RunFolder& folder) {
    std::error_code error;
    if (const fs::directory_iterator entries(folder.root(), error); error)
        return fmt::format("This folder cannot be read: {}. Check its permissions.", error.message());
    const bool has_config = fs::exists(folder.config(), error);
    if (!has_config && !fs::exists(folder.manifest(), error))
        return "This folder is not a run: it has no manifest.json or config.json. Move it out of the runs "
               "folder.";
    return fmt::format("This folder has no {}. Restore the file, or move the folder out of the runs folder.",
                       has_config ? "manifest.json" : "config.json");
}

void read_origin(const Json& manifest, RunSummary& summary) {
    summary.created = number_from_json(manifest.value("created", Json())).value_or(0);
    const Json* parent = find_value(manifest, "parent.run");
    const Json* step = find_value(manifest, "parent.step");
    if (parent != nullptr && parent->is_string() && step != nullptr && step->is_number_integer())
        summary.parent = ForkOrigin{parent->get<std::string>(), step->get<int>()};
}

void read_settings(const RunFolder& run, const Json& manifest, RunSummary& summary) {
    Json config = read_json_file(run.config());
    if (!config.is_object())
        throw InputError("", run.config().string() + " is not a JSON object.", "Restore the file.");
    if (const Json* model = find_value(config, "policy.model"); model != nullptr && model->is_string())
        summary.model = model->get<std::string>();
    summary.eval = read_last_evaluation(run, config, manifest);
    summary.settings = std::move(config);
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

void store_label(const RunFolder& run, const RunLabel& label) {
    try {
        write_label(run, label);
    } catch (const std::system_error& error) {
        throw InputError(
            "", fmt::format("{}.", error.what()),
            "Names, notes and tags are kept in the run's folder, so you must be able to write to it.");
    }
}

std::string display_name(const RunFolder& run) {
    try {
        if (std::string title = read_label(run).title; !title.empty()) return title;
    } catch (const InputError&) {
        // The run list reports the damaged label.
    }
    return run.root().filename().string();
}

RunSummary summarize(const RunFolder& run) {
    RunSummary summary{.folder = run.root(),
                       .elsewhere = run.root().parent_path() != RunFolder(runs_folder()).root(),
                       .is_run = run.holds_run()};
    try {
        summary.label = read_label(run);
    } catch (const InputError& error) {
        summary.label.notes = error.what();
    }
    Json manifest;
    try {
        if (!summary.is_run) throw std::runtime_error(why_no_run(run));
        summary.status = RunFolder::open(run.root()).read_status();
        const bool by_loss = !summary.status.reward && summary.status.loss;
        summary.sparkline =
            read_sparkline(run.stream(Stream::Metrics), by_loss ? R"("loss/total")" : R"("reward/mean")");
        manifest = read_json_file(run.manifest());
        read_origin(manifest, summary);
    } catch (const std::exception& error) {
        summary.status = {.state = RunState::Failed, .diagnosis = Diagnosis{.text = error.what()}};
        summary.error = error.what();
        return summary;
    }
    try {
        read_settings(run, manifest, summary);
    } catch (const std::exception& error) {
        summary.error = error.what();  // the state is still known, and the run may be live
    }
    return summary;
}

std::string summary_stamp(const RunFolder& run) {
    std::string stamp = run.is_locked() ? "locked" : "";
    for (const fs::path& file :
         {run.status(), run.config(), run.manifest(), label_file(run), run.stream(Stream::Metrics)}) {
        struct stat info {};
        ::stat(file.c_str(), &info);
        stamp +=
            fmt::format(" {}:{}:{}.{}", info.st_ino, info.st_size, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
    }
    return stamp;
}

// A watched job counts as failed when its heartbeats stop, and they may come back.
bool is_settled(const RunSummary& summary) {
    const Status& status = summary.status;
    return summary.error.empty() && has_ended(status.state) &&
           (status.watched.empty() || status.state != RunState::Failed);
}

std::vector<RunFolder> listed_folders() {
    std::vector<RunFolder> folders = known_runs();
    std::set<std::string> accounted_for;  // the runs, and the folders that contain one
    for (const RunFolder& run : folders) {
        for (fs::path path = run.root(); accounted_for.insert(path.string()).second;)
            path = path.parent_path();
    }
    std::error_code ignored;
    for (const fs::directory_entry& entry :
         fs::directory_iterator(RunFolder(runs_folder()).root(), ignored)) {
        if (accounted_for.contains(entry.path().string()) || !entry.is_directory(ignored) ||
            entry.path().filename().string().starts_with('.'))
            continue;
        // A run that is being created is locked before it has its files.
        if (const RunFolder other(entry.path());
            !other.is_locked() && accounted_for.insert(other.root().string()).second)
            folders.push_back(other);
    }
    return folders;
}

std::vector<RunSummary> summarize_known_runs() {
    std::vector<RunSummary> runs;
    for (const RunFolder& run : listed_folders()) runs.push_back(summarize(run));
    std::ranges::stable_sort(runs, {}, [](const RunSummary& run) { return run.status.started; });
    return runs;
}

void to_json(Json& json, const Status& status) {
    json = to_json(status);
}

void from_json(const Json& json, Status& status) {
    status = status_from_json(json);
}

REINS_REPLY_FIELDS(ForkOrigin, field("run", it.run), field("step", it.step))

REINS_REPLY_FIELDS(RunSummary, field("run", it.folder), field("title", it.label.title),
                   field("notes", it.label.notes), field("elsewhere", it.elsewhere),
                   field("sparkline", it.sparkline), field("", it.status), field("tags", it.label.tags),
                   field("sweep", it.label.sweep), field("model", it.model), field("eval", it.eval),
                   field("parent", it.parent), field("created", it.created), field("is_run", it.is_run),
                   field("error", it.error, OmitIfUnset()), field("settings", it.settings))

}  // namespace reins
