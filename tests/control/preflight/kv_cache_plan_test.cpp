// How the plan for Llama-3.1-8B with LoRA divides a GPU between the KV cache and the rest.
#include <fmt/format.h>

#include "tests/control/preflight/preflight_report.h"
#include "tests/refusal.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

class KvCachePlanTest : public QObject {
    Q_OBJECT

    // Keys and values of 8 heads of 128 in 32 layers, in bfloat16.
    static constexpr int64_t kTokenBytes = int64_t{32} * 2 * 8 * 128 * 2;

    TempFolder model_;

    PreflightReport plan(const SetFlags& flags, const std::string& hardware) const {
        return preflight_report(
            joined_flags(
                {"policy.model=" + model_.path().string(), "policy.lora.rank=16", "algorithm.name=grpo"},
                flags),
            Json::object(), {.target_machine = parse_machine(hardware), .explains = true});
    }

private slots:
    void initTestCase() {
        model_.write("config.json", to_line(Json{{"model_type", "llama"},
                                                 {"hidden_size", 4096},
                                                 {"intermediate_size", 14336},
                                                 {"num_hidden_layers", 32},
                                                 {"num_attention_heads", 32},
                                                 {"num_key_value_heads", 8},
                                                 {"vocab_size", 128256},
                                                 {"max_position_embeddings", 8192},
                                                 {"torch_dtype", "bfloat16"}}));
    }

    void a_run_that_needs_over_93_percent_of_a_gpu_gets_a_warning() {
        const SetFlags flags = {"batch.micro=4"};
        const double gigabytes = static_cast<double>(plan(flags, "1x80GB").memory_per_rank()) / 1e9;
        QCOMPARE(plan(flags, fmt::format("1x{:.3f}GB", gigabytes / 0.92)).text(), std::string());
        const PreflightReport tight = plan(flags, fmt::format("1x{:.3f}GB", gigabytes / 0.94));
        QVERIFY(tight.ok());
        QVERIFY2(tight.only_problem().message.find("93% of a GPU") != std::string::npos,
                 tight.text().c_str());
    }

    void a_configured_cache_must_hold_the_longest_sequence_in_whole_pages() {
        // 100 + 50 tokens take 7 + 4 pages of 16.
        const SetFlags lengths = {"data.max_prompt_tokens=100", "generation.max_new_tokens=50"};
        const PreflightReport enough = plan(joined_flags(lengths, {"generation.cache_tokens=176"}), "1x80GB");
        QCOMPARE(enough.text(), std::string());
        QCOMPARE(enough.plan.budget.cache_tokens, 176);
        QCOMPARE(enough.memory.value().parts.kv_cache, 176 * kTokenBytes);

        const Problem problem =
            plan(joined_flags(lengths, {"generation.cache_tokens=175"}), "1x80GB").only_problem();
        QCOMPARE(problem.level, Problem::Level::Error);
        QCOMPARE(problem.key, std::string("generation.cache_tokens"));
        QVERIFY2(problem.fix.find("at least 176") != std::string::npos, problem.fix.c_str());
    }

    void auto_gathers_the_whole_policy_only_if_a_useful_cache_remains() {
        const auto planned = [&](const std::string& gather, const std::string& hardware) {
            return plan(
                {"devices.sharding=full", "generation.max_new_tokens=6000", "devices.gather=" + gather},
                hardware);
        };
        const auto budget = [](const PreflightReport& report) {
            return std::pair(report.plan.budget.cache_tokens, report.plan.budget.pass_tokens);
        };
        const PreflightReport large = planned("auto", "8x40GB");
        const PreflightReport small = planned("auto", "8x28GB");
        const PreflightReport by_layer = planned("layer", "8x28GB");
        const PreflightReport forced = planned("rollout", "8x28GB");
        QVERIFY(budget(large) == budget(planned("rollout", "8x40GB")));
        QVERIFY(budget(small) == budget(by_layer));
        QCOMPARE(large.text() + by_layer.text(), std::string());
        QVERIFY(small.ok() && forced.ok());
        QCOMPARE(small.only_problem().key, std::string("devices.gather"));
        QVERIFY(small.only_problem().fix.find("nf4") != std::string::npos);
        QCOMPARE(forced.only_problem().key, std::string("generation.cache_tokens"));
        QVERIFY(forced.only_problem().message.find("may be slow") != std::string::npos);
    }

    void a_run_that_never_generates_has_no_cache() {
        const PreflightReport report = plan({"algorithm.name=reward_model"}, "1x80GB");
        QVERIFY2(report.ok() && report.memory, report.text().c_str());
        QCOMPARE(report.plan.budget.cache_tokens, 0);
    }

    void malformed_hardware_is_refused_with_an_example() {
        for (const char* hardware : {"H100", "0x80GB", "8x", "8x0GB"})
            VERIFY_REFUSED(parse_machine(hardware), "as in 8x80GB");
    }
};

REINS_TEST_SUITE(KvCachePlanTest)
#include "kv_cache_plan_test.moc"
