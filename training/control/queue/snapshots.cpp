#include "control/queue/snapshots.h"

#include <fmt/format.h>

#include <algorithm>

#include "assets/hub/dataset_files.h"
#include "control/remote/copies.h"
#include "formats/checksum.h"
#include "schema/hosts/host_paths.h"

namespace reins {
namespace {

fs::path snapshots_folder(int64_t batch) {
    return queue_folder() / "files" / std::to_string(batch);
}

}  // namespace

void take_snapshots(QueueEntry& entry) {
    list_data_files(entry.config);
    for (const ConfigPath& path : config_paths(entry.config)) {
        if (path.transfer != ConfigPath::Transfer::Copied) continue;
        const std::vector<FileCopy> copies = plan_copies(path);
        for (const FileCopy& copy : copies) {
            const fs::path file = snapshots_folder(entry.batch) / copy.relative_path;
            fs::create_directories(file.parent_path());
            fs::copy_file(copy.source, file, fs::copy_options::skip_existing);
        }
        entry.snapshots[path.text()] = copies.front().relative_path.string();
        for (const fs::path& module : modules_on_path(path)) entry.snapshots[module] = sha256_of_file(module);
    }
}

Json config_with_snapshots(const QueueEntry& entry, std::vector<Problem>& warnings) {
    Json config = entry.config;
    for (const ConfigPath& path : config_paths(config)) {
        const auto kept = entry.snapshots.find(path.text());
        if (kept == entry.snapshots.end()) continue;
        for (const fs::path& module : modules_on_path(path)) {
            const auto hash = entry.snapshots.find(module);
            if (hash == entry.snapshots.end() || hash->second == sha256_of_file(module)) continue;
            throw InputError(
                "",
                fmt::format("{}, which a Python file imports, has changed since the sweep was added.",
                            module.string()),
                "Add the sweep again. Modules beside that file are kept as they were.");
        }
        const fs::path relative = kept->second;
        if (path.transfer == ConfigPath::Transfer::Copied &&
            plan_copies(path).front().relative_path == relative)
            continue;
        // The run needs the copy for longer than the queue keeps it.
        const fs::path folder = *relative.begin();
        create_copies_folder();
        fs::copy(snapshots_folder(entry.batch) / folder, copies_folder() / folder,
                 fs::copy_options::recursive | fs::copy_options::skip_existing);
        warnings.push_back(
            {"",
             fmt::format(
                 "{} has changed since the sweep was added, so this run uses the copy made at that time, {}.",
                 path.text(), (copies_folder() / relative).string()),
             "To train with the new one, add the sweep again.", Problem::Level::Warning});
        *path.value = (copies_folder() / relative).string();
    }
    return config;
}

void delete_unused_snapshots(const std::vector<QueueEntry>& entries) {
    std::error_code absent;
    for (const fs::path& folder :
         std::vector<fs::path>(fs::directory_iterator(queue_folder() / "files", absent), {})) {
        const auto needs_it = [&](const QueueEntry& entry) {
            return entry.state == EntryState::Waiting && snapshots_folder(entry.batch) == folder;
        };
        if (std::ranges::none_of(entries, needs_it)) fs::remove_all(folder, absent);
    }
}

}  // namespace reins
