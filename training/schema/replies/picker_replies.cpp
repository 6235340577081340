#include "schema/replies/picker_replies.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(ListedGpu, field("id", it.id), field("name", it.name), field("free_bytes", it.free_bytes),
                   field("total_bytes", it.total_bytes))

REINS_REPLY_FIELDS(DevicesReply, field("cpu.cores", it.cores), field("cpu.free_bytes", it.free_bytes),
                   field("gpus", it.gpus), field("why_no_gpus", it.why_no_gpus))

REINS_REPLY_FIELDS(CachedModel, field("name", it.name), field("kind", it.kind),
                   field("has_weights", it.has_weights))

REINS_REPLY_FIELDS(FinishedRun, field("run", it.folder), field("algorithm", it.algorithm),
                   field("model", it.model), field("has_adapter", it.has_adapter),
                   field("is_decoder", it.is_decoder), field("title", it.title, OmitIfUnset()))

}  // namespace reins
