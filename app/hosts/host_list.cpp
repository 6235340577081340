#include "app/hosts/host_list.h"

#include <algorithm>
#include <mutex>

#include "app/backend/background.h"
#include "app/widgets/formatting.h"
#include "app/window/run_list.h"
#include "app/window/run_queue.h"

namespace reins::app {

QString describe_host_devices(const DevicesReply& devices) {
    if (devices.gpus.empty()) return counted(devices.cores, "CPU core");
    const std::string& name = devices.gpus.front().name;
    const auto count = std::ssize(devices.gpus);
    const bool same_model = std::ranges::count(devices.gpus, name, &ListedGpu::name) == count;
    return same_model ? QString("%1 × %2").arg(count).arg(qt(name)) : counted(count, "GPU");
}

HostList::HostList(RunList& runs, RunQueue& queue, QObject* parent)
    : QObject(parent), runs_(runs), queue_(queue) {
    reload();
}

std::vector<ListedHost> HostList::hosts() const {
    std::vector<ListedHost> hosts;
    hosts.reserve(entries_.size());
    for (const std::unique_ptr<Entry>& entry : entries_) hosts.push_back(entry->listed);
    return hosts;
}

void HostList::reload() {
    change_saved([] {});
}

void HostList::add(const QString& name, const QString& program) {
    change_saved([host = SavedHost{name.toStdString(), program.toStdString()}] { save_host(host); });
}

void HostList::remove(const Host& host) {
    change_saved([name = host.name.toStdString()] { forget_host(name); });
}

void HostList::change_saved(const std::function<void()>& change) {
    struct Found {
        int version;
        std::vector<SavedHost> saved;
        std::vector<std::string> names;
        bool can_train_locally;
    };
    in_background(
        this,
        [change] {
            static std::mutex mutex;
            static int versions = 0;
            const std::lock_guard lock(mutex);
            change();
            return Found{++versions, saved_hosts(), ssh_host_names(), fs::exists(program_path("reins-rank"))};
        },
        [this](const Found& found) {
            if (found.version < version_) return;
            version_ = found.version;
            can_train_locally_ = found.can_train_locally;
            ssh_hosts_.clear();
            for (const std::string& name : found.names) ssh_hosts_ << qt(name);
            show_saved(found.saved);
        },
        [this](const QString& message) { emit refused(message); });
}

void HostList::show_saved(const std::vector<SavedHost>& saved) {
    std::vector<std::unique_ptr<Entry>> old = std::exchange(entries_, {});
    for (const SavedHost& host : saved) {
        const auto same = std::ranges::find_if(old, [&](const std::unique_ptr<Entry>& entry) {
            return entry && entry->listed.host.name == qt(host.name) &&
                   entry->listed.program == qt(host.program);
        });
        if (same != old.end()) {
            entries_.push_back(std::move(*same));
            continue;
        }
        Entry* entry = entries_.emplace_back(std::make_unique<Entry>()).get();
        entry->listed = {.host = {qt(host.name)}, .program = qt(host.program)};
        entry->timer.setSingleShot(true);
        connect(&entry->timer, &QTimer::timeout, this, [this, entry] { poll(*entry); });
        entry->timer.start(0);
    }
    for (const std::unique_ptr<Entry>& removed : old) {
        if (!removed) continue;
        runs_.forget_host(removed->listed.host);
        queue_.follow_host(removed->listed.host, false);
    }
    emit changed();
}

void HostList::retry_now(const Host& host) {
    for (const std::unique_ptr<Entry>& entry : entries_) {
        if (entry->listed.host != host) continue;
        if (!entry->listed.link.is_up()) set_link(*entry, {});
        poll(*entry);
    }
}

void HostList::poll(Entry& entry) {
    if (std::exchange(entry.polling, true)) return;
    runs_.refresh_host(entry.listed.host, &entry.timer, [this, &entry](const LinkState& link) {
        entry.polling = false;
        set_link(entry, link);
        if (link.kind != LinkState::Kind::NeedsUser) entry.timer.start(link.is_up() ? 4000 : 10000);
    });
}

void HostList::set_link(Entry& entry, const LinkState& link) {
    if (std::exchange(entry.listed.link, link) == link) return;
    queue_.follow_host(entry.listed.host, link.is_up());
    emit changed();
    if (!link.is_up()) return;
    new BackendCall(entry.listed.host, &entry.timer, {"devices", "--json"},
                    [this, &entry](const BackendReply& reply) {
                        if (reply.status != 0) return;
                        entry.listed.devices = reply.read<DevicesReply>();
                        emit changed();
                    });
}

}  // namespace reins::app
