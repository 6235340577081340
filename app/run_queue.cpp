#include "app/run_queue.h"

#include "app/backend_call.h"
#include "app/reply_fields.h"

namespace reins::app {

RunQueue::RunQueue(QObject* parent) : QObject(parent) {
    timer_.setSingleShot(true);
    connect(&timer_, &QTimer::timeout, this, &RunQueue::refresh);
    refresh();
}

void RunQueue::refresh() {
    new BackendCall(this, {"queue", "list", "--json"}, [this, poll = ++polls_](const BackendReply& reply) {
        if (poll != polls_) return;
        if (const Json listed = parse_reply(reply.output); listed.is_array()) {
            std::vector<QueuedRun> entries;
            for (const Json& entry : listed) {
                const QString state = text_at(entry, "state");
                if (state == "started") continue;
                const bool failed = state == "failed";
                entries.push_back(
                    {text_at(entry, "name"), failed, text_at(entry, failed ? "error" : "waits_for")});
            }
            if (std::exchange(entries_, entries) != entries) emit changed();
        }
        timer_.start(entries_.empty() ? 10000 : 2000);
    });
}

void RunQueue::remove(const QString& name) {
    new BackendCall(this, {"queue", "remove", "--", name}, [this](const BackendReply& reply) {
        if (reply.status != 0) emit refused(reply.errors);
        refresh();
    });
}

}  // namespace reins::app
