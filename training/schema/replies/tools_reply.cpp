#include "schema/replies/tools_reply.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(ListedTool, field("name", it.name), field("signature", it.signature),
                   field("description", it.description))

REINS_REPLY_FIELDS(ListedClass, field("name", it.name), field("tools", it.tools))

REINS_REPLY_FIELDS(ToolFileReply, field("functions", it.functions), field("factories", it.factories),
                   field("agents", it.agents))

}  // namespace reins
