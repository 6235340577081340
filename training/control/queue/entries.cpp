#include "control/queue/entries.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/files/file_lock.h"
#include "base/json/json_fields.h"
#include "base/problem.h"
#include "base/process/process.h"

namespace reins {

REINS_JSON_FIELDS(DeviceNeeds, type, ranks, cores, machine_cores, visible_gpus, gpu_ids, gpu_bytes)
REINS_JSON_FIELDS(ParentRun, model, name, step, entry, run, created)
REINS_JSON_FIELDS(QueueEntry, name, place, batch, added, host, run, error, needs, working_folder, environment,
                  config)

namespace {

constexpr auto kEntryStates = enum_names(EntryState{});

fs::path entry_file(const std::string& id) {
    return queue_folder() / (id + ".json");
}

// These are stored only if they are set.
template <typename Entry, typename Visit>
void visit_optional_fields(Entry& entry, Visit visit) {
    visit("snapshots", entry.snapshots);
    visit("run_created", entry.run_created);
    visit("sweep", entry.sweep);
    visit("parents", entry.parents);
    visit("models", entry.models);
    visit("chat_template", entry.chat_template);
}

bool is_valid_entry(const QueueEntry& entry) {
    const DeviceNeeds& needs = entry.needs;
    const auto is_visible = [&](int id) { return id >= 0 && id < std::ssize(needs.visible_gpus); };
    return entry.batch > 0 && entry.environment.is_object() &&
           std::ranges::all_of(needs.gpu_ids, is_visible) && needs.ranks > 0 &&
           (needs.type == "cpu" || needs.ranks <= std::ssize(needs.gpu_ids));
}

QueueEntry read_entry(const fs::path& file) {
    QueueEntry unreadable{.id = file.stem(), .name = file.stem(), .state = EntryState::Failed};
    unreadable.error = file.string() + " is damaged. Remove the entry, and add it again.";
    try {
        const Json stored = read_json_file(file);
        unreadable.name = stored.value("name", unreadable.name);
        if (const int format = stored.at("format"); format > kQueueFormat) {
            unreadable.error =
                fmt::format("{} has queue format {}, and this Reins reads up to {}. Upgrade Reins.",
                            file.string(), format, kQueueFormat);
            return unreadable;
        }
        auto entry = stored.get<QueueEntry>();
        const auto state = std::ranges::find(kEntryStates, stored.at("state").get<std::string>());
        if (state == kEntryStates.end() || !is_valid_entry(entry)) return unreadable;
        entry.id = file.stem();
        visit_optional_fields(entry, [&](const char* key, auto& field) { field = stored.value(key, field); });
        entry.state = static_cast<EntryState>(state - kEntryStates.begin());
        return entry;
    } catch (const Json::exception&) {
        return unreadable;
    } catch (const InputError&) {
        return unreadable;
    }
}

}  // namespace

std::string to_string(EntryState state) {
    return kEntryStates.at(static_cast<size_t>(state));
}

bool QueueEntry::waits_here() const {
    return state == EntryState::Waiting && host == host_name();
}

fs::path queue_folder() {
    return fs::absolute(data_folder() / "queue");
}

Descriptor lock_queue() {
    Descriptor file = wait_for_lock(queue_folder() / "lock");
    if (!file)
        throw std::system_error(errno, std::generic_category(), "Cannot lock " + queue_folder().string());
    return file;
}

std::vector<QueueEntry> read_entries() {
    std::vector<QueueEntry> entries;
    std::error_code absent;
    for (const fs::directory_entry& file : fs::directory_iterator(queue_folder(), absent)) {
        if (file.path().extension() == ".json") entries.push_back(read_entry(file));
    }
    std::ranges::sort(entries, {}, [](const QueueEntry& entry) { return std::pair(entry.place, entry.id); });
    return entries;
}

void write_entry(const QueueEntry& entry) {
    Json stored = {{"format", entry.parents.empty() ? 1 : kQueueFormat}, {"state", to_string(entry.state)}};
    stored.update(Json(entry));
    visit_optional_fields(entry, [&]<typename Field>(const char* key, const Field& field) {
        if (Json value = field; value != Json(Field())) stored[key] = std::move(value);
    });
    write_file_atomically(entry_file(entry.id), to_pretty(stored));
    sync_to_disk(entry_file(entry.id));
    sync_to_disk(queue_folder());
}

void delete_entry(const QueueEntry& entry) {
    fs::remove(entry_file(entry.id));
}

std::optional<QueueEntry> waiting_entry(const std::string& id) {
    QueueEntry entry = read_entry(entry_file(id));
    return entry.state == EntryState::Waiting ? std::optional(std::move(entry)) : std::nullopt;
}

void fail_entry(const std::string& id, const std::string& error) {
    const Descriptor lock = lock_queue();
    std::optional<QueueEntry> entry = waiting_entry(id);
    if (!entry) return;
    entry->state = EntryState::Failed;
    entry->error = error;
    write_entry(*entry);
}

}  // namespace reins
