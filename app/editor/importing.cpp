#include "app/editor/importing.h"

#include "app/backend/backend_call.h"
#include "app/backend/reply_fields.h"

namespace reins::app {

void import_files(QObject* context, const QStringList& files,
                  const std::function<void(const Imported&)>& done, const OnFailure& failed) {
    new BackendCall(context, QStringList{"import", "--json"} + files,
                    [done, failed](const BackendReply& reply) {
                        const Json output = parse_reply(reply.output);
                        if (!json_at(output, "config").is_object()) return failed(reply.errors);
                        Imported imported{output.at("config"), string_at(output, "source")};
                        for (const Json& note : json_at(output, "notes"))
                            imported.notes.push_back({string_at(note, "key"), string_at(note, "message")});
                        done(imported);
                    });
}

}  // namespace reins::app
