// The configuration behind the form.
#include <algorithm>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class ConfigDraftTest : public QObject {
    Q_OBJECT

private slots:
    void changing_a_rewards_type_drops_only_its_fields_that_no_longer_apply() {
        ConfigDraft draft;
        draft.replace(Json::parse(R"({"rewards": [{"type": "regex", "pattern": "a"},
                                                  {"type": "regex", "pattern": "b", "weight": 2}]})"));
        draft.set("rewards[1].type", Json("length"));
        QCOMPARE(qt(draft.document()["rewards"].dump()),
                 "[{\"type\":\"regex\",\"pattern\":\"a\"},{\"type\":\"length\",\"weight\":2}]");
    }

    void a_new_type_keeps_no_field_whose_meaning_was_the_old_types() {
        ConfigDraft draft;
        draft.replace(Json::parse(R"({"rewards": [{"type": "clasifier", "model": "bert", "name": "n"}]})"));
        for (const char* same : {"classifier", "classifier"}) {
            draft.set("rewards[0].type", Json(same));
            QCOMPARE(qt(draft.value("rewards[0].model").dump()), "\"bert\"");
        }
        draft.set("rewards[0].type", Json("judge"));
        QCOMPARE(qt(draft.document()["rewards"].dump()), "[{\"type\":\"judge\",\"name\":\"n\"}]");
    }

    void switching_the_algorithm_and_back_loses_nothing() {
        const Json typed =
            Json::parse(R"({"policy": {"model": "m"}, "data": {"train": "t", "max_prompt_tokens": 9},
            "generation": {"temperature": 0.5, "second_pass": {"template": "{response}"}},
            "rewards": [{"type": "regex", "pattern": "a"}],
            "algorithm": {"name": "ppo", "gamma": 0.5, "kl": {"target": null}, "critic": {"lr": 0.1}}})");
        ConfigDraft draft;
        draft.replace(typed);
        for (const std::string& algorithm : find_setting("algorithm.name")->choices) {
            draft.set("algorithm.name", Json(algorithm));
            if (algorithm == "grpo") draft.set("algorithm.ratio", Json("sequence"));
            QVERIFY2(draft.resolved().problems.empty(), algorithm.c_str());
        }
        draft.set("algorithm.name", Json("ppo"));
        QCOMPARE(nlohmann::json(draft.document()).dump(), nlohmann::json(typed).dump());
        draft.set("algorithm.name", Json("grpo"));
        QCOMPARE(draft.value("algorithm.ratio").dump(), "\"sequence\"");
        QCOMPARE(draft.value("batch.samples_per_prompt").dump(), "8");
    }

    void a_malformed_section_can_be_fixed_from_the_form() {
        ConfigDraft draft;
        draft.replace(Json::parse(R"({"batch": 5, "policy.model": "x", "algorithm": {"kl.coef": 1}})"));
        draft.set("batch.prompts", Json(8));
        draft.set("policy.model", std::nullopt);
        draft.set("algorithm.kl.coef", std::nullopt);
        QCOMPARE(qt(draft.document().dump()), "{\"batch\":{\"prompts\":8},\"algorithm\":{}}");
    }

    void undo_reverts_a_fields_typing_or_an_opened_file_in_one_step() {
        ConfigDraft draft;
        QVERIFY(!draft.can_undo());
        draft.replace({{"steps", 5}}, "first");
        for (const int typed : {1, 12, 123}) draft.set("steps", Json(typed));
        draft.apply({{"seed", 7}, {"batch.prompts", 2}});
        draft.apply({{"seed", 7}});
        draft.replace({{"name", "other"}}, "second");
        for (const char* earlier :
             {"{\"steps\":123,\"seed\":7,\"batch\":{\"prompts\":2}}", "{\"steps\":123}", "{\"steps\":5}"}) {
            draft.undo();
            QCOMPARE(qt(draft.document().dump()), earlier);
            QCOMPARE(draft.origin(), "first");
        }
        draft.redo();
        QCOMPARE(qt(draft.document().dump()), "{\"steps\":123}");
        draft.set("steps", Json(9));
        QVERIFY(!draft.can_redo());
        draft.undo();
        QCOMPARE(qt(draft.document().dump()), "{\"steps\":123}");
    }

    void a_fix_reaches_into_rewards_and_eval_sets_and_keeps_the_rest() {
        ConfigDraft draft;
        draft.replace({{"steps", 3},
                       {"rewards", Json::array({{{"type", "length"}}})},
                       {"eval", {{"sets", {{"a", "/a.txt"}}}}}});
        draft.apply({{"steps", nullptr}, {"rewards.0.weight", 2}, {"eval.sets.a.samples_per_prompt", 4}});
        QCOMPARE(qt(draft.document().dump()),
                 "{\"rewards\":[{\"type\":\"length\",\"weight\":2}],"
                 "\"eval\":{\"sets\":{\"a\":{\"data\":\"/a.txt\",\"samples_per_prompt\":4}}}}");
    }

    void a_list_in_a_single_setting_is_a_sweep_and_a_list_setting_is_not() {
        ConfigDraft draft;
        Json document = load_config("offline");
        document["seed"] = {4, 5, 6};
        document["algorithm"]["name"] = Json::array({"grpo", "ppo"});
        document["generation"]["stop_strings"] = Json::array({"a", "b"});
        draft.replace(document);
        QCOMPARE(draft.sweep_size(), 6);
        QVERIFY(!has_errors(draft.resolved().problems));
        QCOMPARE(draft.first_run().at("seed").dump(), "4");
        QCOMPARE(draft.value("batch.samples_per_prompt").dump(), "8");
        for (const auto& [text, error] :
             {std::pair{"1, x", "invalid value: \"x\""}, {"1, 1", "1 twice"}, {"", "no value"}}) {
            draft.set("seed", std::make_optional<Json>(sweep_values(*find_setting("seed"), text)));
            const auto problem = std::ranges::find(draft.resolved().problems, "seed", &Problem::key);
            QVERIFY2(problem != draft.resolved().problems.end() && qt(problem->message).contains(error),
                     error);
        }
    }
};

REINS_TEST_SUITE(ConfigDraftTest)
#include "config_draft_test.moc"
