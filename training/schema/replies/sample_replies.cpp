#include "schema/replies/sample_replies.h"

#include "schema/replies/field_list.h"

namespace reins::index {

REINS_REPLY_FIELDS(ColumnFacts, field("name", it.name), field("samples", it.samples),
                   field("scalar", it.is_scalar), field("values", it.values))

REINS_REPLY_FIELDS(ReportedLines, field("count", it.count), field("lines", it.first))

REINS_REPLY_FIELDS(SampleFacts, field("samples", it.samples), field("held_out", it.eval_samples),
                   field("first_step", it.first_step), field("last_step", it.last_step),
                   field("indexing", it.indexing), field("indexed_bytes", it.indexed_bytes),
                   field("file_bytes", it.file_bytes), field("kinds.generations", it.has_generations),
                   field("kinds.examples", it.has_examples), field("kinds.pairs", it.has_pairs),
                   field("kinds.passes", it.has_passes), field("kinds.rewards", it.has_rewards),
                   field("kinds.kl", it.has_kl), field("kinds.lengths", it.has_lengths),
                   field("measure", it.measure), field("sets", it.sets), field("finishes", it.finishes),
                   field("rewards", it.rewards), field("ranks", it.ranks), field("columns", it.columns),
                   field("damaged", it.damaged), field("repaired", it.repaired),
                   field("torn_bytes", it.torn_bytes),
                   field("kinds.episodes", it.has_episodes, OmitIfUnset()),
                   field("tools", it.tools, OmitIfUnset()), field("failures", it.failures, OmitIfUnset()))

REINS_REPLY_FIELDS(ServiceLine, field("notice", it.notice, OmitIfUnset()),
                   field("superseded", it.superseded, OmitIfUnset()), field("error", it.error, OmitIfUnset()))

REINS_REPLY_FIELDS(Notice, field("notice", it.kind), field("facts", it.summary))

REINS_REPLY_FIELDS(IndexProgress, field("samples", it.samples), field("indexing", it.indexing))

REINS_REPLY_FIELDS(RowFields, field("gist", it.gist), field("n", it.ordinal), field("length", it.length),
                   field("kind", it.kind), field("prompt_key", it.prompt_key), field("cut", it.truncated),
                   field("turn_count", it.turn_count, OmitIfUnset()),
                   field("call_count", it.call_count, OmitIfUnset()))

REINS_REPLY_FIELDS(FactsReply, field("facts", it.summary), field("", it.progress))

REINS_REPLY_FIELDS(PageReply, field("total", it.total), field("offset", it.offset), field("rows", it.rows),
                   field("located", it.located), field("", it.progress))

REINS_REPLY_FIELDS(MatchRateReply, field("width", it.width), field("steps", it.steps),
                   field("matching", it.matching), field("of", it.samples), field("total", it.total))

REINS_REPLY_FIELDS(DistributionReply, field("measure", it.measure), field("width", it.width),
                   field("steps", it.steps), field("low", it.low), field("high", it.high),
                   field("counts", it.counts), field("quantiles.min", it.min), field("quantiles.p10", it.p10),
                   field("quantiles.p25", it.p25), field("quantiles.p50", it.p50),
                   field("quantiles.p75", it.p75), field("quantiles.p90", it.p90),
                   field("quantiles.max", it.max), field("", it.progress))

REINS_REPLY_FIELDS(SplitSeries, field("steps", it.steps), field("values", it.means))

REINS_REPLY_FIELDS(ValueSplit, field("value", it.value), field("series", it.series))

REINS_REPLY_FIELDS(SplitsReply, field("width", it.width), field("values", it.values),
                   field("without", it.without))

REINS_REPLY_FIELDS(SampleReply, field("group", it.group), field("partner", it.partner),
                   field("other_pass", it.other_pass), field("token_texts", it.token_texts, OmitIfUnset()),
                   field("no_tokens", it.why_no_tokens, OmitIfUnset()), field("record", it.record),
                   field("record.tokens", it.tokens))

REINS_REPLY_FIELDS(RowWithPartner, field("", it.row), field("partner", it.partner))

REINS_REPLY_FIELDS(ExtremesReply, field("measure", it.measure), field("best", it.best),
                   field("worst", it.worst))

REINS_REPLY_FIELDS(ListedPrompt, field("samples", it.samples), field("first_step", it.first_step),
                   field("last_step", it.last_step), field("first_reward", it.first_reward),
                   field("last_reward", it.last_reward), field("prompt_key", it.key),
                   field("prompt", it.prompt), field("gist", it.gist), field("cut", it.truncated),
                   field("set", it.set), field("row", it.row))

REINS_REPLY_FIELDS(PromptsReply, field("total", it.total), field("prompts", it.prompts))

REINS_REPLY_FIELDS(ListedPair, field("key", it.key), field("a", it.a), field("b", it.b))

REINS_REPLY_FIELDS(PairsReply, field("total", it.total), field("pairs", it.pairs))

REINS_REPLY_FIELDS(RisingPhrase, field("phrase", it.text), field("early", it.early), field("late", it.late),
                   field("reward_with", it.reward_with), field("reward_without", it.reward_without),
                   field("example", it.example))

REINS_REPLY_FIELDS(StepWindow, field("min", it.first_step), field("max", it.last_step),
                   field("samples", it.samples), field("read", it.read))

REINS_REPLY_FIELDS(RisingReply, field("phrases", it.phrases), field("early", it.early),
                   field("late", it.late))

}  // namespace reins::index
