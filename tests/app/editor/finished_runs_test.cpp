// Finished runs that a new run can build on.
#include <algorithm>
#include <optional>

#include "app/editor/finished_runs.h"
#include "base/problem.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class FinishedRunsTest : public QObject {
    Q_OBJECT

private slots:
    void each_setting_is_offered_the_finished_runs_that_fit_it() {
        const PrivateHome home;
        WrittenRun("tuned", RunState::Finished, 5).describe("sft");
        WrittenRun("whole", RunState::Finished, 4).describe("reward_model");
        WrittenRun("adapter", RunState::Finished, 3).describe("reward_model", Json::object());
        WrittenRun("bert", RunState::Finished, 2)
            .describe("reward_model", Json::object(), "classifier.weight");
        WrittenRun("stopped", RunState::Stopped).describe("sft");
        const WrittenRun damaged("damaged");
        for (const auto& [key, expected] : {std::pair{"policy.model", "tuned"},
                                            {"rewards[].model", "whole adapter bert"},
                                            {"rewards[].path", "adapter"},
                                            {"algorithm.critic.model", "tuned whole adapter"}}) {
            std::optional<QStringList> names;
            QObject caller;
            request_finished_runs({}, &caller, *find_setting(key), [&](const std::vector<FinishedRun>& runs) {
                names.emplace();
                for (const FinishedRun& run : runs) *names << QString::fromStdString(run.name());
            });
            QTRY_VERIFY_WITH_TIMEOUT(names.has_value(), kTimeoutMs);
            QCOMPARE(names->join(' '), expected);
        }
    }

    void a_follow_up_keeps_what_its_algorithm_can_use() {
        const auto next = [](const std::string& algorithm, const Json& reward, const QString& title) {
            const Json config =
                resolve_config({{"policy", {{"model", "base"}, {"lora", Json::object()}}},
                                {"algorithm", {{"name", algorithm}}},
                                {"data", {{"train", "/rows.jsonl"}, {"chat", {{"system", "Be brief."}}}}},
                                {"generation", {{"max_new_tokens", 300}}},
                                {"rewards", Json::array({reward})}})
                    .document;
            const std::vector<FollowUp> all = follow_ups({"/runs/a", algorithm, "base", true}, config);
            return std::ranges::find(all, title, &FollowUp::title)->document;
        };
        const Json regex = {{"type", "regex"}, {"pattern", "good"}};
        Json online = next("ppo", regex, "Train it with grpo");
        QVERIFY(resolve_config(online).problems.empty());
        QVERIFY(online["data"]["train"] == Json("/rows.jsonl") &&
                online["generation"]["max_new_tokens"] == 300);
        QVERIFY(online["rewards"][0]["pattern"] == Json("good") &&
                online["policy"]["model"] == Json("/runs/a"));

        // Prompts are not pairs, but pairs have prompts.
        Json pairs = next("ppo", regex, "Train it with dpo");
        QVERIFY(pairs["data"] == Json({{"chat", {{"system", "Be brief."}}}}) && !pairs.contains("rewards"));
        QVERIFY(next("dpo", regex, "Train it with grpo")["data"]["train"] == Json("/rows.jsonl"));

        Json shared_base = next("ppo", {{"type", "adapter"}, {"path", "/judge"}}, "Train it with grpo");
        QVERIFY(shared_base["policy"]["model"] == Json("base") &&
                shared_base["policy"]["adapter"] == Json("/runs/a"));
    }

    void a_follow_up_lacks_only_what_the_run_cannot_know() {
        for (const char* algorithm : {"sft", "reward_model"}) {
            for (const FollowUp& next : follow_ups({"/runs/a", algorithm, "base", true}, Json::object())) {
                QVERIFY(next.document.dump().find("/runs/a") != std::string::npos);
                for (const Problem& problem : resolve_config(next.document).problems)
                    QVERIFY2(problem.message.starts_with("This setting is missing"), problem.key.c_str());
            }
        }
    }
};

REINS_TEST_SUITE(FinishedRunsTest)
#include "finished_runs_test.moc"
