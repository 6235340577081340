#include "schema/replies/probe_replies.h"

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(ScoreReply, field("reward", it.reward), field("rewards", it.rewards),
                   field("cut", it.truncated, OmitIfUnset()), field("columns", it.columns, OmitIfUnset()))

REINS_REPLY_FIELDS(RescoredSample, field("id", it.id), field("step", it.step), field("split", it.split),
                   field("old_reward", it.old_reward), field("reward", it.reward),
                   field("old_rewards", it.old_rewards), field("rewards", it.rewards),
                   field("prompt", it.prompt), field("response", it.response), field("of", it.total))

REINS_REPLY_FIELDS(GeneratedTurn, field("prompt", it.prompt), field("response", it.response),
                   field("finish", it.finish), field("kl", it.kl), field("token_texts", it.token_texts),
                   field("tokens", it.tokens), field("turns", it.turns, OmitIfUnset()),
                   field("turn_stats", it.turn_stats, OmitIfUnset()),
                   field("environment_reward", it.environment_reward, OmitIfUnset()),
                   field("failure", it.failure, OmitIfUnset()))

REINS_REPLY_FIELDS(GeneratedResponse, field("", it.first_pass),
                   field("second_pass", it.second_pass, OmitIfUnset()))

REINS_REPLY_FIELDS(GenerateReply, field("step", it.step), field("policy", it.policy),
                   field("reference", it.reference))

}  // namespace reins
