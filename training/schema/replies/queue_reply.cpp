#include "schema/replies/queue_reply.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(ListedEntry, field("name", it.name), field("state", it.state),
                   field("waits_for", it.waits_for), field("run", it.run), field("error", it.error),
                   field("run_state", it.run_state), field("waiter", it.worker_pid),
                   field("sweep", it.sweep, OmitIfUnset()))

}  // namespace reins
