// Resolving a configuration: defaults, and errors that name the setting.
#include <algorithm>
#include <set>

#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"
#include "tests/refusal.h"
#include "tests/schema/minimal_config.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ConfigTest : public QObject {
    Q_OBJECT

    static Json accept(const Json& document) {
        ResolvedConfig resolved = resolve_config(document);
        if (!resolved.problems.empty()) throw InputError(resolved.problems);
        return resolved.document;
    }

private slots:
    void every_default_passes_its_own_check() {
        for (const Setting& setting : settings()) {
            QVERIFY2(setting.is(kRequired) || setting.accepts(setting.default_value), setting.key.c_str());
        }
    }

    void only_model_data_and_rewards_have_no_default() {
        std::set<std::string> missing;
        for (const Problem& problem : resolve_config(Json::object()).problems) missing.insert(problem.key);
        QVERIFY((missing == std::set<std::string>{"policy.model", "data.train", "rewards"}));
    }

    void a_resolved_configuration_resolves_to_itself() {
        for (const Preset& preset : presets()) {
            const Json once = accept(load_config(preset.name));
            QCOMPARE(accept(once).dump(), once.dump());
            QVERIFY(fs::exists(typed_config(once).data.train.name()));
        }
    }

    void each_choice_becomes_its_enumerator() {
        const auto with = [](const std::string& assignment, const std::string& algorithm = "grpo") {
            return typed_config(
                resolve_config(minimal_config({"algorithm.name=" + algorithm, assignment})).document);
        };
        QVERIFY(with("optimizer.schedule=linear").optimizer.schedule == LrSchedule::Linear);
        QVERIFY(with("optimizer.schedule=cosine").optimizer.schedule == LrSchedule::Cosine);
        QVERIFY(with("algorithm.mean=sequence").algorithm.mean == LossMean::Sequence);
        QVERIFY(with("algorithm.mean=constant").algorithm.mean == LossMean::Constant);
        QVERIFY(with("devices.sharding=optimizer").devices.sharding == Sharding::Optimizer);
        QVERIFY(with("devices.sharding=full").devices.sharding == Sharding::Full);
        QVERIFY(with("data.learn=completion", "sft").data.learn == LearnedTokens::Completion);
        QVERIFY(with("data.learn=assistant", "sft").data.learn == LearnedTokens::Assistant);
        QVERIFY(with("data.learn=all", "sft").data.learn == LearnedTokens::All);
    }

    void a_setting_newer_than_a_stored_configuration_reads_as_its_default() {
        Json stored = resolve_config(minimal_config()).document;
        stored["optimizer"].erase("beta2");
        QCOMPARE(typed_config(stored).optimizer.beta2, 0.999);
    }

    void an_unknown_key_suggests_the_nearest_setting() {
        VERIFY_REFUSED(accept(minimal_config({"optimiser.lr=1"})), "Did you mean optimizer?");
        VERIFY_REFUSED(accept(minimal_config({"generation.temprature=1"})),
                       "Did you mean generation.temperature?");
        VERIFY_REFUSED(accept(minimal_config({"ppo_epochs=1"})), "Did you mean batch.epochs?");
        VERIFY_REFUSED(accept(minimal_config({"algorithm.name=gspo"})), "grpo with options");
        VERIFY_REFUSED(accept(minimal_config({"lr=1"})), "Did you mean optimizer.lr?");
        VERIFY_REFUSED(accept(minimal_config({"rewards.0.wieght=1"})), "Did you mean rewards[0].weight?");
        VERIFY_REFUSED(accept(minimal_config({"batch.zzzzzzzzzz=1"})), "prompts, samples_per_prompt");
        VERIFY_REFUSED(accept(minimal_config({"policy.precision=bflaot16"})), "Did you mean bfloat16?");
    }

    void wrong_types_and_ranges_name_the_setting() {
        VERIFY_REFUSED(accept(minimal_config({"steps=2.5"})),
                       "steps: 2.5 is not allowed here. Use an integer of at least 1.");
        VERIFY_REFUSED(accept(minimal_config({"steps=1e10"})), "steps:");
        VERIFY_REFUSED(accept(minimal_config({"steps=1e10"})), "Use at most 2147483647.");
        VERIFY_REFUSED(accept(minimal_config({"generation.top_p=0"})), "above 0 and at most 1");
        VERIFY_REFUSED(accept(minimal_config({"algorithm.kl=null"})), "coef, target, horizon");
        VERIFY_REFUSED(accept(minimal_config({"batch=4"})), "This is a section");
        VERIFY_REFUSED(accept(minimal_config({"rewards.0.pattern=x"})),
                       "A length reward does not use this setting");
        VERIFY_REFUSED(accept(minimal_config({"rewards.0.name=mean"})), "reward/mean is taken");
        VERIFY_REFUSED(accept(minimal_config({"rewards.0.name=a/b"})), "Use only letters");
        VERIFY_REFUSED(accept(minimal_config({"generation.min_new_tokens=65"})),
                       "above generation.max_new_tokens");
        QCOMPARE(accept(minimal_config({"generation.top_k=0.0"}))["generation"]["top_k"].dump(), "0");
    }

    void a_mini_batch_larger_than_the_step_is_refused_with_the_arithmetic() {
        VERIFY_REFUSED(
            accept(minimal_config({"batch={\"prompts\":4,\"samples_per_prompt\":2,\"mini\":9}"})),
            "only 8 (4 prompts × 2 per prompt). Set batch.mini to 8 or less, or raise batch.prompts to 5.");
        QCOMPARE(typed_config(accept(minimal_config({"batch.prompts=3"}))).batch.mini, 3);
    }

    void any_value_in_any_setting_is_accepted_or_refused_by_name() {
        const Json odd = Json::parse(
            R"([null, true, -1, 0, 1, 0.5, 1e30, 3000000000, "", "auto", "x", [], [1], ["a"], [[]], {}, {"a": 1}])");
        for (const Setting& setting : settings()) {
            std::string key = setting.key;
            if (key.starts_with(kRewardPrefix)) key.insert(key.find(']'), "0");
            for (const Json& value : odd) {
                Json document = minimal_config();
                set_value(document, key, value);
                const ResolvedConfig resolved = resolve_config(document);
                typed_config(resolved.document);
                const bool named =
                    std::ranges::find(resolved.problems, key, &Problem::key) != resolved.problems.end();
                QVERIFY2(setting.accepts(value) || named, (key + "=" + value.dump()).c_str());
            }
        }
    }
};

REINS_TEST_SUITE(ConfigTest)
#include "config_test.moc"
