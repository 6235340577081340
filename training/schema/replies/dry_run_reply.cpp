#include "schema/replies/dry_run_reply.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(DryRunRank, field("rank", it.rank), field("device", it.device),
                   field("peak_memory_bytes", it.peak_memory_bytes))

REINS_REPLY_FIELDS(ProjectedWork, field("steps", it.steps), field("evaluations", it.evaluations),
                   field("evaluation_seconds", it.evaluation_seconds), field("saves", it.saves),
                   field("save_seconds", it.save_seconds))

REINS_REPLY_FIELDS(DryRunReply, field("ok", it.ok), field("error", it.error),
                   field("load_seconds", it.load_seconds), field("step_seconds", it.step_seconds),
                   field("projected_seconds", it.projected_seconds),
                   field("peak_memory_bytes", it.peak_memory_bytes),
                   field("estimated_bytes", it.estimated_bytes), field("metrics", it.metrics),
                   field("ranks", it.ranks), field("projection", it.projection), field("notes", it.notes),
                   field("warnings", it.warnings))

}  // namespace reins
