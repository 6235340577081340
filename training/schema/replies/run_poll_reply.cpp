#include "schema/replies/run_poll_reply.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(PolledRun, field("stamp", it.stamp), field("summary", it.summary, OmitIfUnset()))

}  // namespace reins
