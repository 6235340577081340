// The replies' JSON. Each literal has the keys that the manual lists for that reply.
#include <string>
#include <vector>

#include "schema/replies/check_reply.h"
#include "schema/replies/dry_run_reply.h"
#include "schema/replies/fork_reply.h"
#include "schema/replies/import_reply.h"
#include "schema/replies/picker_replies.h"
#include "schema/replies/probe_replies.h"
#include "schema/replies/queue_reply.h"
#include "schema/replies/sample_requests.h"
#include "schema/run/run_summary.h"
#include "tests/suite.h"

using namespace reins;

namespace {

// Reads the text and prints it again. The keys' order, null versus absent and 1 versus 1.0 must all survive.
template <typename Reply>
Reply round_trip(const std::string& text) {
    auto reply = Json::parse(text).get<Reply>();
    QTest::qCompare(QString::fromStdString(Json(reply).dump()),
                    QString::fromStdString(Json::parse(text).dump()), "printed", "published", __FILE__,
                    __LINE__);
    return reply;
}

template <typename Request>
std::string refused_request_field(const char* text) {
    try {
        Json::parse(text).get<Request>();
        return "none";
    } catch (const InputError& error) {
        return error.problems().front().key;
    }
}

}  // namespace

class RepliesTest : public QObject {
    Q_OBJECT

private slots:
    void a_check_keeps_its_estimates_and_fixes() {
        const auto check = round_trip<CheckReply>(R"({"ok": true,
            "problems": [{"level": "warning", "key": "batch.micro", "message": "M.", "fix": "F.",
                          "set": {"batch.micro": 2, "policy.precision": "bfloat16"}}],
            "batch": {"samples_per_step": 64, "samples_per_rank": 32, "samples_per_update": 16,
                      "updates_per_step": 4, "samples_per_pass": 3, "accumulation": 5, "text": "T."},
            "memory": {"per_rank_bytes": 21, "available_bytes": 22, "usable_bytes": 20,
                       "parts": {"weights": 1, "optimizer": 2, "activations": 3, "kv_cache": 4, "logits": 5,
                                 "other": 6},
                       "peaks": {"generation": 17, "update": 18},
                       "fits": [{"label": "L", "set": {"batch.micro": 2}, "per_rank_bytes": 19}],
                       "assumes_limits": false},
            "plan": {"cache_tokens": 512, "pass_tokens": 1024},
            "disk": {"checkpoints_bytes": 7, "samples_bytes": 8, "free_bytes": null},
            "preview": {"rows": [{"prompt": "p", "tokens": 1, "responses": ["r"]}], "row_count": 9,
                        "limit": 10, "cut": 2, "left_out": 3, "histogram": {"width": 2, "counts": [4, 5]}}})");
        QVERIFY(check.problems.at(0).level == Problem::Level::Warning);
        QVERIFY(check.problems.at(0).assignments.at(1) == R"(policy.precision="bfloat16")");
        QVERIFY(check.memory.value().is_over() && check.memory.value().parts.update_peak == 18);
        QVERIFY(check.preview.value().truncated == 2 && check.preview.value().skipped == 3);
    }

    void a_refused_check_has_no_estimates() {
        const auto check = round_trip<CheckReply>(R"({"ok": false,
            "problems": [{"level": "error", "key": "", "message": "M.", "fix": "", "set": null}], "batch": null,
            "memory": {"per_rank_bytes": 0, "available_bytes": null, "usable_bytes": null, "parts": null,
                       "peaks": null, "fits": null},
            "plan": null, "disk": null, "preview": null})");
        QVERIFY(!check.memory && has_errors(check.problems));
    }

    void a_dry_run_keeps_what_it_measured() {
        const auto run = round_trip<DryRunReply>(R"({"ok": true, "error": null, "load_seconds": 1.5,
            "step_seconds": 2.0, "projected_seconds": 9.5, "peak_memory_bytes": 7, "estimated_bytes": null,
            "metrics": {"loss/total": "nan"}, "ranks": [{"rank": 0, "device": "cpu", "peak_memory_bytes": 7}],
            "projection": {"steps": 4, "evaluations": 2, "evaluation_seconds": 0.0, "saves": 1,
                           "save_seconds": 0.25},
            "notes": ["N."], "warnings": []})");
        QVERIFY(run.step_seconds == 2.0 && !run.estimated_bytes);
    }

    void the_lists_keep_their_entries() {
        QCOMPARE(round_trip<DevicesReply>(R"({"cpu": {"cores": 2, "free_bytes": 3},
            "gpus": [{"id": 0, "name": "H100", "free_bytes": null, "total_bytes": 80}], "why_no_gpus": null})")
                     .cores,
                 2);
        round_trip<std::vector<CachedModel>>(R"([{"name": "gpt2", "kind": "policy", "has_weights": true}])");
        QVERIFY(round_trip<FinishedRun>(R"({"run": "/runs/a", "algorithm": "sft", "model": "gpt2",
            "has_adapter": true, "is_decoder": false})")
                    .name() == "a");
        const auto entry = round_trip<ListedEntry>(R"({"name": "a", "state": "failed", "waits_for": null,
            "run": "/runs/a", "error": "E.", "run_state": "failed", "waiter": null})");
        QVERIFY(entry.state == EntryState::Failed);
        round_trip<Imported>(
            R"({"config": {"steps": 1}, "source": "S", "notes": [{"key": "k", "message": "M."}]})");
        round_trip<ForkPlanReply>(R"({"step": 4, "checkpoints": [2, 4], "config": {"steps": 8}})");
    }

    void a_listed_run_holds_its_status_beside_its_own_fields() {
        const auto run = Json::parse(R"({"run": "/runs/a", "title": "T", "sparkline": [1.0, "nan"],
            "state": "finished", "step": 3})")
                             .get<RunSummary>();
        QVERIFY(run.label.title == "T" && run.status.state == RunState::Finished && run.status.step == 3);
        QVERIFY(to_line(run).starts_with(
            R"({"run":"/runs/a","title":"T","notes":"","elsewhere":false,"sparkline":[1.0,"nan"],)"));
    }

    void optional_fields_of_scores_and_generations_are_absent() {
        round_trip<ScoreReply>(R"({"reward": 0.0, "rewards": {"z": 0.0, "a": null}})");
        QCOMPARE(
            round_trip<ScoreReply>(R"({"reward": null, "rewards": {}, "cut": 2, "columns": {"z/a": "12"}})")
                .truncated,
            2);
        round_trip<RescoredSample>(R"({"id": "s", "step": 1, "split": "train", "old_reward": 1, "reward": 2.0,
            "old_rewards": null, "rewards": {"a": 2.0}, "prompt": "p", "response": "r", "of": 5})");
        const std::string turn = R"("prompt": "p", "response": "r", "finish": "end", "kl": "-inf",
            "token_texts": ["r"], "tokens": {"ids": [1]})";
        const auto generated =
            round_trip<GenerateReply>(R"({"step": 2, "policy": {)" + turn + R"(, "second_pass": {)" + turn +
                                      R"(}}, "reference": {)" + turn + "}}");
        QVERIFY(generated.policy.second_pass && !generated.reference.second_pass);
        QVERIFY(generated.policy.first_pass.kl.value() < -1e308);
    }

    void the_sample_service_keeps_its_replies() {
        const auto notice = round_trip<index::Notice>(R"({"notice": "rewound", "facts": {"samples": 9,
            "held_out": 2, "first_step": 0, "last_step": null, "indexing": true, "indexed_bytes": 1, "file_bytes": 4,
            "kinds": {"generations": true, "examples": false, "pairs": true, "passes": false, "rewards": true,
                      "kl": false, "lengths": true},
            "measure": "margin", "sets": ["s"], "finishes": ["end"], "rewards": ["r"], "ranks": 1,
            "columns": [{"name": "c", "samples": 9, "scalar": true, "values": null}],
            "damaged": {"count": 1, "lines": [3]}, "repaired": {"count": 0, "lines": []}, "torn_bytes": 0}})");
        QVERIFY(notice.kind == index::NoticeKind::Rewound &&
                notice.summary.measure == index::Measure::Margin);
        QCOMPARE(notice.summary.percent_indexed(), 25);
        round_trip<index::PageReply>(R"({"total": 1, "offset": 0, "rows": [{"id": "s", "other": [1]}],
            "located": [0, null], "samples": 9, "indexing": false})");
        round_trip<index::MatchRateReply>(
            R"({"width": 2, "steps": [1], "matching": [3], "of": [4], "total": 3})");
        round_trip<index::SplitsReply>(R"({"width": 1, "values": [{"value": "v",
            "series": {"reward/mean": {"steps": [1, 2], "values": [0.5, "inf"]}}}], "without": 0})");
        round_trip<index::SampleReply>(
            R"({"group": [], "partner": null, "other_pass": null, "token_texts": [],
            "record": {"id": "s", "tokens": {"ids": []}}})");
        round_trip<index::ExtremesReply>(
            R"({"measure": "loss", "best": {"id": "s", "partner": null}, "worst": null})");
        round_trip<index::RisingReply>(R"({"phrases": [{"phrase": "p", "early": 0.0, "late": 0.5,
            "reward_with": 1.0, "reward_without": null, "example": "s"}],
            "early": {"min": 1, "max": 2, "samples": 8, "read": 8}, "late": null})");
    }

    void a_request_has_defaults_and_names_an_invalid_field() {
        const auto page = Json::parse(R"({"ask": "page"})").get<index::PageRequest>();
        QVERIFY(page.limit == 100 && page.max_chars == 300);
        QVERIFY(refused_request_field<index::PageRequest>(R"({"limit": 2001})") == "limit");
        QVERIFY(refused_request_field<index::PageRequest>(R"({"offset": -1})") == "offset");
        QVERIFY(refused_request_field<index::PageRequest>(R"({"offset": -1, "around": 0})") == "none");
        QVERIFY(refused_request_field<index::PairsRequest>(R"({"across": "runs"})") == "across");
        round_trip<index::RisingRequest>(R"({"ask": "rising", "early": {"max": 2.0}, "limit": 5})");
        round_trip<index::PairsRequest>(
            R"({"ask": "pairs", "across": "steps", "without": ["k"], "seed": 1, "limit": 2})");
    }

    void another_version_may_omit_and_add_fields() {
        const auto devices = parse_reply<DevicesReply>(R"({"cpu": {"cores": 2, "caches": 3}, "tpus": [1]})");
        QVERIFY(devices && devices->cores == 2 && devices->free_bytes == 0 && devices->gpus.empty());
        QVERIFY(parse_reply<FinishedRun>(R"({"is_decoder": null})").value().is_decoder);
        QVERIFY(parse_reply<ListedEntry>(R"({"state": "held"})").value().state == EntryState::Waiting);
    }

    void a_wrong_type_is_no_reply() {
        for (const char* text : {"", "{", "null", "[]", R"({"cpu": 3})", R"({"cpu": {"cores": "2"}})",
                                 R"({"gpus": {}})", R"({"gpus": [null]})", R"({"why_no_gpus": 1})"})
            QVERIFY2(!parse_reply<DevicesReply>(text), text);
        QVERIFY(!parse_reply<ScoreReply>(R"({"reward": "high"})"));
        QVERIFY(!parse_reply<std::vector<ListedEntry>>(R"([{"state": 1}])"));
    }
};

REINS_TEST_SUITE(RepliesTest)
#include "replies_test.moc"
