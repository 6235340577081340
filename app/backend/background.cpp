#include "app/backend/background.h"

#include <QCoreApplication>
#include <QPointer>
#include <QThread>
#include <QThreadPool>

namespace reins::app {

void post_to_pool(QObject* context, std::function<std::function<void()>()> work, OnFailure failed) {
    // The application outlives the pool's jobs, so it is safe to post to. `context` may not outlive them.
    QThreadPool::globalInstance()->start([application = QCoreApplication::instance(),
                                          alive = QPointer<QObject>(context), work = std::move(work),
                                          failed = std::move(failed)] {
        std::function<void()> then;
        try {
            then = work();
        } catch (const std::exception& error) {
            then = [failed, message = QString::fromUtf8(error.what())] {
                if (failed) failed(message);
            };
        }
        QMetaObject::invokeMethod(
            application,
            [alive, then = std::move(then)] {
                if (alive) then();
            },
            Qt::QueuedConnection);
    });
}

QThread* reader_thread() {
    static QThread* thread = nullptr;
    if (thread == nullptr) {
        thread = new QThread;
        thread->setObjectName("run reader");
        thread->start();
        qAddPostRoutine([] {
            thread->quit();
            thread->wait();
            delete std::exchange(thread, nullptr);
        });
    }
    return thread;
}

}  // namespace reins::app
