// Where the window does whatever reads a file or grows with a run.
#pragma once

#include <QString>
#include <functional>
#include <utility>

class QObject;
class QThread;

namespace reins::app {

using OnFailure = std::function<void(const QString& message)>;

// Runs `work` in the thread pool, then what it returns on the UI thread, unless `context` is gone by then.
// If `work` throws, `failed` gets the message instead.
void post_to_pool(QObject* context, std::function<std::function<void()>()> work, OnFailure failed);

// The same, for a `work` that returns a value and a `done` that takes it.
template <typename Work, typename Done>
void in_background(QObject* context, Work work, Done done, OnFailure failed = {}) {
    post_to_pool(
        context,
        [work = std::move(work), done = std::move(done)]() -> std::function<void()> {
            return [done, result = work()]() mutable { done(std::move(result)); };
        },
        std::move(failed));
}

// The thread that follows runs. It ends with the application, so that leaving a run never waits for it.
QThread* reader_thread();

}  // namespace reins::app
