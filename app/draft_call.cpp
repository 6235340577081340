#include "app/draft_call.h"

#include <QTemporaryDir>
#include <memory>

#include "app/background.h"
#include "app/config_draft.h"

namespace reins::app {

void call_with_document(QObject* context, const QString& command, const Json& document, const QString& option,
                        const std::function<void(const BackendReply&)>& done) {
    static const QString name = "config.json";
    in_background(
        context,
        [document] {
            auto folder = std::make_shared<QTemporaryDir>();
            if (!folder->isValid()) {
                throw std::runtime_error("No temporary folder can be made. Check TMPDIR and the free space.");
            }
            save_config(document, folder->filePath(name).toStdString());
            return folder;
        },
        [=](const std::shared_ptr<QTemporaryDir>& folder) {
            // The call holds the folder for as long as `reins` may read it.
            new BackendCall(context, {command, folder->filePath(name), option},
                            [folder, done](const BackendReply& reply) { done(reply); });
        },
        [done](const QString& message) { done({.errors = message}); });
}

}  // namespace reins::app
