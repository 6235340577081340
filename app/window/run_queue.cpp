#include "app/window/run_queue.h"

#include "app/backend/backend_call.h"
#include "app/widgets/formatting.h"
#include "schema/replies/queue_reply.h"

namespace reins::app {

RunQueue::RunQueue(QObject* parent) : QObject(parent) {
    follow_host({}, true);
}

void RunQueue::follow_host(const Host& host, bool followed) {
    if (!followed) {
        by_host_.erase(host.name);
        return merge_entries();
    }
    if (by_host_.contains(host.name)) return;
    QTimer& timer = by_host_[host.name].timer;
    timer.setSingleShot(true);
    connect(&timer, &QTimer::timeout, this, [this, host] { poll(host); });
    poll(host);
}

void RunQueue::refresh() {
    for (const auto& [name, queue] : by_host_) poll({name});
}

void RunQueue::poll(const Host& host) {
    HostQueue& queue = by_host_.at(host.name);
    const auto on_reply = [this, host, &queue, poll = ++queue.polls](const BackendReply& reply) {
        if (poll != queue.polls) return;
        if (const auto listed = reply.read<std::vector<ListedEntry>>()) {
            queue.entries.clear();
            for (const ListedEntry& entry : *listed) {
                if (entry.state == EntryState::Started) continue;
                const bool failed = entry.state == EntryState::Failed;
                queue.entries.push_back({qt(entry.name), failed,
                                         qt((failed ? entry.error : entry.waits_for).value_or("")), host,
                                         qt(entry.sweep), entry.run.has_value()});
            }
        }
        queue.timer.start(queue.entries.empty() ? 10000 : 2000);
        merge_entries();
    };
    new BackendCall(host, &queue.timer, {"queue", "list", "--json"}, on_reply);
}

void RunQueue::merge_entries() {
    std::vector<QueuedRun> entries;
    for (const auto& [name, queue] : by_host_)
        entries.insert(entries.end(), queue.entries.begin(), queue.entries.end());
    if (std::exchange(entries_, entries) != entries) emit changed();
}

void RunQueue::remove(const QString& name, const Host& host) {
    new BackendCall(host, this, {"queue", "remove", "--", name}, [this](const BackendReply& reply) {
        if (reply.status != 0) emit refused(reply.errors);
        refresh();
    });
}

}  // namespace reins::app
