#include "schema/replies/fork_reply.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(ForkPlanReply, field("step", it.step), field("checkpoints", it.checkpoints),
                   field("config", it.config), field("rows_fingerprint", it.rows_fingerprint, OmitIfUnset()))

}  // namespace reins
