// Other trainers' names in the error for an unknown setting.
#include "schema/settings/foreign_names.h"

#include <QTest>

#include "schema/settings/settings.h"
#include "tests/schema/minimal_config.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ForeignNamesTest : public QObject {
    Q_OBJECT

    static QString fix_for(const Json& document) {
        const std::vector<Problem> problems = resolve_config(document).problems;
        return problems.size() == 1 ? QString::fromStdString(problems.front().fix) : "not one problem";
    }
    static QString fix_with(const std::string& algorithm, const std::string& assignment) {
        Json document = minimal_config({"algorithm.name=" + algorithm, assignment});
        if (algorithm == "dpo") document.erase("rewards");
        return fix_for(document);
    }

private slots:
    void every_name_leads_to_a_setting_or_says_why_there_is_none() {
        for (const ForeignName& row : foreign_names())
            QVERIFY2(row.key.empty() ? !row.difference.empty() : find_setting(row.key) != nullptr,
                     row.name.c_str());
    }

    void beta_depends_on_the_algorithm() {
        QCOMPARE(
            fix_with("grpo", "beta=0.04"),
            "Did you mean algorithm.kl.coef? It is TRL's beta. For the KL gradient that GRPO has in TRL, "
            "also set algorithm.kl.weight_by_ratio.");
        QCOMPARE(fix_with("dpo", "beta=0.04"), "Did you mean algorithm.beta? It is TRL's beta.");
    }

    void verls_names_are_known_nested_dotted_and_by_their_end() {
        const QString fix =
            "Did you mean batch.samples_per_prompt? It is verl's actor_rollout_ref.rollout.n.";
        QCOMPARE(fix_with("grpo", "actor_rollout_ref.rollout.n=8"), fix);
        QCOMPARE(fix_with("grpo", "rollout.n=8"), fix);
        Json dotted = minimal_config();
        dotted["actor_rollout_ref.rollout.n"] = 8;
        QVERIFY(fix_for(dotted).endsWith(fix));
        QVERIFY(fix_with("grpo", "data.train_files=a").startsWith("Did you mean data.train?"));
        QVERIFY(fix_with("grpo", "algorithm.kl_loss_coef=1").startsWith("Did you mean algorithm.kl.coef?"));
        QVERIFY(
            fix_with("grpo", "custom_reward_function.path=a").startsWith("Did you mean rewards[0].file?"));
    }

    void the_error_gives_the_difference_and_the_other_algorithm() {
        QVERIFY(fix_with("grpo", "ppo_mini_batch_size=8").endsWith("Multiply by rollout.n."));
        QVERIFY(fix_with("ppo", "loss_type=dapo").endsWith("It applies to grpo, not to ppo."));
        QVERIFY(!fix_with("grpo", "loss_type=dapo").contains("It applies"));
        QVERIFY(fix_with("grpo", "entropy_coeff=0").startsWith("Reins has no counterpart"));
    }
};

REINS_TEST_SUITE(ForeignNamesTest)
#include "foreign_names_test.moc"
