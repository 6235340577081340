#include "schema/replies/import_reply.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(ImportNote, field("key", it.key), field("message", it.message))

REINS_REPLY_FIELDS(Imported, field("config", it.config), field("source", it.source), field("notes", it.notes))

}  // namespace reins
