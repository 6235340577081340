#include "schema/messages/replay_step.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(RecordedSample, field("id", it.id), field("row", it.row), field("reward", it.reward),
                   field("rewards", it.rewards), field("prompt_ids", it.prompt_ids), field("ids", it.ids),
                   field("mask", it.mask), field("truncated", it.truncated), field("prompt", it.prompt),
                   field("response", it.response))

REINS_REPLY_FIELDS(ReplayStep, field("config", it.config), field("kl_coef", it.kl_coef),
                   field("samples", it.samples), field("explains", it.explains))

}  // namespace reins
