// Finding a setting by another trainer's name.
#include "app/editor/setting_search.h"

#include <QTest>

#include "app/editor/config_draft.h"
#include "tests/suite.h"

using namespace reins;

class SettingSearchTest : public QObject {
    Q_OBJECT

    static std::vector<app::NameMatch> matches(const char* algorithm, const QString& search) {
        app::ConfigDraft draft;
        draft.set("algorithm.name", Json(algorithm));
        return app::match_foreign_names(draft, search);
    }
    static QString first_field(const char* algorithm, const QString& search) {
        const std::vector<app::NameMatch> found = matches(algorithm, search);
        return found.empty() ? "no match" : QString::fromStdString(found.front().field);
    }

private slots:
    void a_name_is_found_as_it_is_pasted() {
        for (const char* search : {"num_generations", " --num-generations 8", "Num generations", "num_gen",
                                   "\"num_generations\": 8,", "+actor_rollout_ref.rollout.n=5", "rollout.n"})
            QVERIFY2(first_field("grpo", search) == "batch.samples_per_prompt", search);
        for (const char* search : {"", " ", "lora", "name", "xyzzy_"})
            QVERIFY2(first_field("grpo", search) == "no match", search);
    }

    void what_the_algorithm_uses_comes_first() {
        QCOMPARE(first_field("grpo", "beta"), "algorithm.kl.coef");
        QCOMPARE(first_field("dpo", "beta"), "algorithm.beta");
        const app::NameMatch other = matches("grpo", "beta").at(1);
        QVERIFY(other.field.empty() && other.algorithm == "dpo");
        QCOMPARE(other.notes, "It applies to dpo, not to grpo.");
    }

    void a_setting_that_is_not_shown_leads_to_the_field_that_enables_it() {
        QCOMPARE(first_field("grpo", "lora_r"), "policy.lora");
        QCOMPARE(first_field("grpo", "custom_reward_function.path"), "rewards[0].type");
        QCOMPARE(first_field("grpo", "reward_weights"), "rewards[0].weight");
        QCOMPARE(first_field("sft", "reward_weights"), "");
        QCOMPARE(matches("grpo", "lora_dropout").at(0).title, "TRL's lora_dropout is not in Reins");
    }
};

REINS_TEST_SUITE(SettingSearchTest)
#include "setting_search_test.moc"
