// The settings table follows from the algorithm and reward specs.
#include "base/problem.h"
#include "schema/config/config.h"
#include "schema/settings/settings.h"
#include "tests/schema/minimal_config.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class SpecsTest : public QObject {
    Q_OBJECT

    static bool separates(const char* key, const char* user, const char* other) {
        return find_setting(key)->applies_to(user) && !find_setting(key)->applies_to(other);
    }

private slots:
    void a_setting_applies_to_the_algorithms_with_its_trait() {
        QVERIFY(separates("policy.reference", "dpo", "sft"));
        QVERIFY(separates("algorithm.resample", "rloo", "reinforce++"));
        QVERIFY(separates("algorithm.gamma", "ppo", "grpo"));
        QVERIFY(separates("algorithm.mask_truncated", "grpo", "ppo"));
        QVERIFY(separates("eval.generations", "dpo", "reward_model"));
    }

    void a_setting_applies_to_the_specs_that_list_it() {
        QVERIFY(separates("algorithm.beta", "dpo", "reward_model"));
        QVERIFY(separates("rewards[].timeout_seconds", "judge", "math"));
        QVERIFY(find_setting("rewards[].weight")->only_for.empty());
    }

    void beta_in_an_online_algorithm_points_to_the_kl_coefficient_even_at_its_default() {
        const auto problems = resolve_config({{"algorithm", {{"name", "grpo"}, {"beta", 0.1}}}}).problems;
        const auto found = std::ranges::find(problems, "algorithm.beta", &Problem::key);
        QVERIFY(found != problems.end());
        QCOMPARE(found->fix, std::string("The KL coefficient is algorithm.kl.coef."));
    }

    void every_algorithm_resolves_with_its_own_defaults() {
        for (const AlgorithmSpec& spec : algorithm_specs()) {
            const ResolvedConfig resolved = resolve_config(minimal_config({"algorithm.name=" + spec.name}));
            QVERIFY2(!has_errors(resolved.problems), spec.name.c_str());
            QVERIFY(&typed_config(resolved.document).algorithm.spec() == &spec);
            for (const auto& entry : spec.defaults.items()) {
                const Json* value = find_value(resolved.document, entry.key());
                QVERIFY2(value != nullptr && *value == entry.value(), entry.key().c_str());
                QVERIFY2(find_setting(entry.key())->accepts(*value), entry.key().c_str());
            }
        }
    }

    void a_reward_spec_names_only_its_own_settings() {
        for (const RewardSpec& spec : reward_specs()) {
            QCOMPARE(spec.needs_model(), !spec.model_setting.empty());
            for (const std::string& field : {spec.model_setting, spec.tested_setting}) {
                const Setting* setting = find_setting("rewards[]." + field);
                QVERIFY2(field.empty() || (setting != nullptr && setting->applies_to(spec.name)),
                         spec.name.c_str());
            }
        }
    }

    void an_invalid_reward_has_no_traits() {
        QVERIFY(reward_spec_of(Json::parse(R"({"type": "judge"})")).is_served());
        for (const char* reward : {R"({"type": "jugde"})", R"({"type": 3})", "{}", "[]", "null"})
            QVERIFY2(reward_spec_of(Json::parse(reward)).name.empty(), reward);
    }
};

REINS_TEST_SUITE(SpecsTest)
#include "specs_test.moc"
