#include "schema/replies/explain_reply.h"

#include <algorithm>

#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(ExplainPlan, field("step", it.step), field("checkpoint", it.checkpoint),
                   field("steps", it.steps), field("seconds", it.seconds), field("kept", it.kept))

REINS_REPLY_FIELDS(ExplainProgress, field("progress.replayed", it.replayed),
                   field("progress.steps", it.steps))

REINS_REPLY_FIELDS(ReplayCheck, field("recorded_loss", it.recorded_loss),
                   field("replayed_loss", it.replayed_loss),
                   field("recorded_grad_norm", it.recorded_grad_norm),
                   field("replayed_grad_norm", it.replayed_grad_norm), field("matches", it.matches),
                   field("text", it.text, OmitIfUnset{}))

REINS_REPLY_FIELDS(TermShare, field("kind", it.kind), field("name", it.name), field("share", it.share))

REINS_REPLY_FIELDS(PromptShare, field("row", it.row), field("group", it.group), field("prompt", it.prompt),
                   field("share", it.share))

REINS_REPLY_FIELDS(ExplainedSample, field("id", it.id), field("gradient_share", it.gradient_share),
                   field("logprob_change", it.logprob_change),
                   field("score_change", it.score_change, OmitIfUnset{}),
                   field("in_first_update", it.in_first_update), field("row", it.row),
                   field("group", it.group), field("reward", it.reward), field("advantage", it.advantage),
                   field("prompt", it.prompt), field("response", it.response),
                   field("token_texts", it.token_texts), field("token_changes", it.token_changes),
                   field("token_mask", it.token_mask, OmitIfUnset()), field("turns", it.turns, OmitIfUnset()),
                   field("turn_stats", it.turn_stats, OmitIfUnset()))

REINS_REPLY_FIELDS(Explanation, field("step", it.step), field("checkpoint", it.checkpoint),
                   field("updates", it.updates), field("gradient_norm", it.gradient_norm),
                   field("residual", it.residual), field("seconds", it.seconds), field("check", it.check),
                   field("notes", it.notes), field("terms", it.terms), field("prompts", it.prompts),
                   field("samples", it.samples))

bool is_in_first_update(const Explanation& explanation, const PromptShare& prompt) {
    return std::ranges::any_of(explanation.samples, [&](const ExplainedSample& sample) {
        return sample.group == prompt.group && sample.in_first_update;
    });
}

}  // namespace reins
