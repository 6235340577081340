// Preflight names a wrong or ineffective setting, and offers a fix that works.
#include <fmt/format.h>

#include "schema/config/fix.h"
#include "tests/control/preflight/preflight_report.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

class SettingProblemsTest : public QObject {
    Q_OBJECT

private slots:
    void an_invalid_setting_is_named_first_with_its_fix() {
        struct Case {
            std::string flag, key, fix;
        };
        const std::vector<Case> cases = {
            {"batch.promts=8", "batch.promts", "batch.prompts"},
            {"steps=many", "steps", "an integer"},
            {"generation.top_p=1.5", "generation.top_p", "at most 1"},
            {"batch.mini=33", "batch.mini", "32 or less"},
            {"data.train=/no/such/prompts.txt", "data.train", "path"},
            {"policy.model=/no/such/model", "policy.model", "folder"},
            {"policy.trainable_layers=3", "policy.trainable_layers", "2 or less"},
            {R"(policy.lora={"rank": 0})", "policy.lora.rank", "from 1"},
            {"generation.max_new_tokens=1024", "generation.max_new_tokens", "below 1024"},
            {R"(generation.stop_tokens=["ab"])", "generation.stop_tokens", "generation.stop_strings"},
            {"data.max_prompt_tokens=2", "data.max_prompt_tokens", "data.first_tokens.max"},
            {"rewards.0.pattern=(a", "rewards[0].pattern", ""},
            {"rewards=[]", "rewards", "Add one"},
        };
        for (const auto& [flag, key, fix] : cases) {
            const PreflightReport report = preflight_report({flag});
            QVERIFY2(report.text().starts_with("error: " + key),
                     fmt::format("{}: {}", flag, report.text()).c_str());
            QVERIFY2(report.plan.problems.front().fix.find(fix) != std::string::npos, report.text().c_str());
        }
    }

    void applying_the_fix_removes_the_problem() {
        struct Case {
            SetFlags flags;
            bool is_error;
            std::string fix;
        };
        const std::vector<Case> cases = {
            {{"batch.mini=99"}, true, R"({"batch.mini": 32})"},
            {{"optimizer.schedule=cosin"}, true, R"({"optimizer.schedule": "cosine"})"},
            {{R"(algorithm={"name": "rloo"})", "batch.samples_per_prompt=1"},
             true,
             R"({"batch.samples_per_prompt": 2})"},
            {{"policy.trainable_layers=9"}, true, R"({"policy.trainable_layers": 2})"},
            {{"policy.quantization=nf4"},
             true,
             R"({"policy.lora": {"rank": 16}, "policy.trainable_layers": null})"},
            {{"devices.ids=[0]"}, true, R"({"devices.ids": null})"},
            {{"optimizer.eps=1e-300"}, true, R"({"optimizer.eps": 1e-8})"},
            {{"generation.top_p=0.9"}, false, R"({"generation.top_p": 1})"},
        };
        for (const auto& [flags, is_error, fix] : cases) {
            const PreflightReport report = preflight_report(flags);
            const Problem problem = report.only_problem();
            QCOMPARE(report.ok(), !is_error);
            QVERIFY2(fix_of(problem) == Json::parse(fix), fix_of(problem).dump().c_str());
            QCOMPARE(preflight_report(joined_flags(flags, problem.assignments)).text(), std::string());
        }
    }

    void a_setting_with_no_effect_gets_a_warning() {
        const std::vector<std::pair<SetFlags, std::string>> cases = {
            {{"devices.offload=true"}, "devices.offload"},
            {{R"(algorithm={"name": "grpo"})", "generation.temperature=0.01"}, "generation.temperature"},
            {{R"(algorithm={"name": "grpo", "clip_high": 0.28})", "batch.epochs=1"}, "algorithm.clip_high"},
            {{R"(algorithm={"name": "rloo", "mask_truncated": true, "kl": {"coef": 0}})",
              "generation.min_new_tokens=16"},
             "algorithm.mask_truncated"},
            {{"algorithm.critic={}", "algorithm.value_weight=0"}, "algorithm.value_weight"},
        };
        for (const auto& [flags, key] : cases) {
            const PreflightReport report = preflight_report(flags);
            QVERIFY2(report.ok() && report.keys() == std::set{key},
                     fmt::format("{}: {}", key, report.text()).c_str());
        }
    }

    void top_k_biases_the_kl_only_in_an_online_run() {
        const TempFolder folder;
        const fs::path pairs =
            folder.write("pairs.jsonl", R"({"prompt": "a", "chosen": "b", "rejected": "c"})");
        QVERIFY(preflight_report({"generation.top_k=5"}).keys().contains("generation.top_k"));
        const PreflightReport dpo =
            preflight_report({"generation.top_k=5", R"(algorithm={"name": "dpo"})", "rewards=[]", "batch={}",
                              "data={}", "data.train=" + pairs.string()});
        QVERIFY2(dpo.ok() && !dpo.keys().contains("generation.top_k"), dpo.text().c_str());
    }
};

REINS_TEST_SUITE(SettingProblemsTest)
#include "setting_problems_test.moc"
