#include "app/editor/draft_call.h"

#include <QTemporaryDir>
#include <memory>

#include "app/backend/background.h"
#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"

namespace reins::app {

void call_with_document(const Host& host, QObject* context, const QStringList& command, const Json& document,
                        const QStringList& options, const std::function<void(const BackendReply&)>& done,
                        const ProcessHook& hook) {
    static const QString name = "config.json";
    in_background(
        context,
        [document] {
            auto folder = std::make_shared<QTemporaryDir>();
            if (!folder->isValid()) {
                throw std::runtime_error(
                    "Cannot create a temporary folder. Check TMPDIR and the free space.");
            }
            save_config(document, folder->filePath(name).toStdString());
            return folder;
        },
        [=](const std::shared_ptr<QTemporaryDir>& folder) {
            // The callback keeps the folder alive while `reins` may read it.
            new BackendCall(
                host, context, command + QStringList{folder->filePath(name)} + options,
                [folder, done](const BackendReply& reply) { done(reply); }, hook);
        },
        [done](const QString& message) { done({.errors = message}); });
}

QStringList sweep_options(const Json& sweep) {
    QStringList options;
    for (const auto& [key, values] : sweep.items())
        options << "--sweep" << qt(key) + '=' + qt(to_line(values)).trimmed();
    return options;
}

}  // namespace reins::app
