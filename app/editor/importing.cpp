#include "app/editor/importing.h"

#include "app/backend/backend_call.h"
#include "app/backend/reply_fields.h"

namespace reins::app {

void import_files(QObject* context, const QStringList& files,
                  const std::function<void(const Imported&)>& done, const OnFailure& failed) {
    new BackendCall(context, QStringList{"import", "--json"} + files,
                    [done, failed](const BackendReply& reply) {
                        const Json answer = parse_reply(reply.output);
                        if (!part_at(answer, "config").is_object()) return failed(reply.errors);
                        Imported imported{answer.at("config"), text_at(answer, "source")};
                        for (const Json& note : part_at(answer, "notes"))
                            imported.notes.push_back({text_at(note, "key"), text_at(note, "message")});
                        done(imported);
                    });
}

}  // namespace reins::app
