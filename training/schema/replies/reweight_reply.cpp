#include "schema/replies/reweight_reply.h"

#include "schema/replies/field_list.h"

namespace reins::index {

REINS_REPLY_FIELDS(Standing, field("reward", it.reward), field("place", it.place),
                   field("advantage", it.advantage))

REINS_REPLY_FIELDS(ReweightedSample, field("sample", it.row), field("before", it.before),
                   field("after", it.after))

REINS_REPLY_FIELDS(ReweightedGroup, field("step", it.step), field("best_changed", it.best_changed),
                   field("flipped", it.flipped), field("samples", it.samples))

REINS_REPLY_FIELDS(ReweightTotals, field("weights", it.weights), field("tied", it.tied),
                   field("unscored", it.unscored))

REINS_REPLY_FIELDS(ReweightReply, field("groups", it.groups), field("reordered", it.reordered),
                   field("best_changed", it.best_changed), field("responses", it.samples),
                   field("flipped", it.flipped), field("skipped", it.skipped), field("before", it.before),
                   field("after", it.after), field("examples", it.examples))

}  // namespace reins::index
