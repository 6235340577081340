// Keeps file reads, and work that grows with the run, off the UI thread.
#pragma once

#include <QString>
#include <functional>
#include <utility>

class QObject;
class QThread;

namespace reins::app {

using OnFailure = std::function<void(const QString& message)>;

// Runs `work` in the thread pool, then runs the callback it returns on the UI thread, if `context` still
// exists. If `work` throws, `failed` gets the message instead.
void post_to_pool(QObject* context, std::function<std::function<void()>()> work, OnFailure failed);

// Like post_to_pool(), but `work` returns a value, which is passed to `done`.
template <typename Work, typename Done>
void in_background(QObject* context, Work work, Done done, OnFailure failed = {}) {
    post_to_pool(
        context,
        [work = std::move(work), done = std::move(done)]() -> std::function<void()> {
            return [done, result = work()]() mutable { done(std::move(result)); };
        },
        std::move(failed));
}

// The thread of every RunReader. It lives as long as the application, so closing a run never waits for it.
QThread* reader_thread();

}  // namespace reins::app
