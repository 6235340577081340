#include "app/editor/importing.h"

#include "app/backend/backend_call.h"

namespace reins::app {

void import_files(QObject* context, const QStringList& files,
                  const std::function<void(const Imported&)>& done, const OnFailure& failed) {
    new BackendCall(
        context, QStringList{"import", "--json"} + files, [done, failed](const BackendReply& reply) {
            const auto imported = reply.read<Imported>();
            imported && imported->config.is_object() ? done(*imported) : failed(reply.why_unreadable());
        });
}

}  // namespace reins::app
