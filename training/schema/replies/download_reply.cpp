#include "schema/replies/download_reply.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(DownloadUpdate, field("state", it.state), field("done_bytes", it.done_bytes),
                   field("total_bytes", it.total_bytes), field("out", it.out), field("partial", it.partial),
                   field("step", it.step), field("is_live", it.is_live))

}  // namespace reins
