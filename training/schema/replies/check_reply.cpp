#include "schema/replies/check_reply.h"

#include "schema/config/fix.h"
#include "schema/replies/field_list.h"

namespace reins {

namespace {

// A problem's assignments are printed as an object.
struct PrintedProblem {
    Problem problem;
    std::string level;
    Json changes;
};

REINS_REPLY_FIELDS(PrintedProblem, field("level", it.level), field("key", it.problem.key),
                   field("message", it.problem.message), field("fix", it.problem.fix),
                   field("set", it.changes))

}  // namespace

void to_json(Json& json, const Problem& problem) {
    json = PrintedProblem{problem, problem.level == Problem::Level::Warning ? "warning" : "error",
                          fix_of(problem)};
}

void from_json(const Json& json, Problem& problem) {
    const auto printed = json.get<PrintedProblem>();
    problem = with_fix(printed.problem, printed.changes);
    if (printed.level == "warning") problem.level = Problem::Level::Warning;
}

REINS_REPLY_FIELDS(BatchSummary, field("samples_per_step", it.samples_per_step),
                   field("samples_per_rank", it.samples_per_rank),
                   field("samples_per_update", it.samples_per_update),
                   field("updates_per_step", it.updates_per_step),
                   field("samples_per_pass", it.samples_per_pass), field("accumulation", it.accumulation),
                   field("text", it.text))

REINS_REPLY_FIELDS(MemoryFit, field("label", it.label), field("set", it.changes),
                   field("per_rank_bytes", it.per_rank_bytes))

REINS_REPLY_FIELDS(MemoryEstimate, field("per_rank_bytes", it.per_rank_bytes),
                   field("available_bytes", it.available_bytes), field("usable_bytes", it.usable_bytes),
                   field("parts.weights", it.parts.weights), field("parts.optimizer", it.parts.optimizer),
                   field("parts.activations", it.parts.activations),
                   field("parts.kv_cache", it.parts.kv_cache), field("parts.logits", it.parts.logits),
                   field("parts.other", it.parts.other), field("peaks.generation", it.parts.generation_peak),
                   field("peaks.update", it.parts.update_peak), field("fits", it.fits),
                   field("assumes_limits", it.assumes_limits))

REINS_REPLY_FIELDS(DiskEstimate, field("checkpoints_bytes", it.checkpoints_bytes),
                   field("samples_bytes", it.samples_bytes), field("free_bytes", it.free_bytes))

REINS_REPLY_FIELDS(Preview::Row, field("prompt", it.prompt), field("tokens", it.tokens),
                   field("responses", it.responses))

REINS_REPLY_FIELDS(Preview, field("rows", it.rows), field("row_count", it.row_count),
                   field("limit", it.limit), field("cut", it.truncated), field("left_out", it.skipped),
                   field("histogram.width", it.lengths.width), field("histogram.counts", it.lengths.counts))

namespace {

template <typename Field, typename Reply>
void check_reply_fields(const Field& field, Reply& it) {
    field("ok", it.ok);
    field("problems", it.problems);
    field("batch", it.batch);
    field("memory", it.memory);
    field("plan", it.plan);
    field("disk", it.disk);
    field("preview", it.preview), field("sweep", it.sweep, OmitIfUnset()),
        field("waits_for", it.waits_for, OmitIfUnset());
}

}  // namespace

// Unknown memory is printed as an estimate of 0 bytes, not as null.
void to_json(Json& json, const CheckReply& it) {
    json = Json::object();
    check_reply_fields(FieldWriter{json}, it);
    if (it.memory) return;
    json["memory"] = {{"per_rank_bytes", 0}, {"available_bytes", nullptr}, {"usable_bytes", nullptr},
                      {"parts", nullptr},    {"peaks", nullptr},           {"fits", nullptr}};
}

void from_json(const Json& json, CheckReply& it) {
    check_reply_fields(FieldReader{json}, it);
    if (it.memory && it.memory->per_rank_bytes <= 0) it.memory.reset();
}

}  // namespace reins
