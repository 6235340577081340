// The configuration behind the form, and its checks.
#include <QTest>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "schema/config/config.h"
#include "tests/app/private_home.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class DraftTest : public QObject {
    Q_OBJECT

    static QString typed(const char* key, const QString& text) {
        const std::optional<Json> value = field_value(*find_setting(key), text);
        return value ? qt(value->dump()) : "default";
    }

private slots:
    void typed_text_becomes_a_value_of_the_settings_type() {
        QCOMPARE(typed("optimizer.lr", " 1e-5 "), "1e-05");
        QCOMPARE(typed("name", "42"), "\"42\"");
        QCOMPARE(typed("steps", "many"), "\"many\"");
        QCOMPARE(typed("batch.mini", "auto"), "\"auto\"");
        QCOMPARE(typed("devices.ids", "0, 2"), "[0,2]");
        QCOMPARE(typed("generation.stop_strings", "END, 12"), "[\"END\",\"12\"]");
    }

    void an_empty_field_is_null_where_allowed_and_else_the_default() {
        QCOMPARE(typed("algorithm.kl.target", ""), "null");
        QCOMPARE(typed("steps", ""), "default");
    }

    void a_list_with_commas_and_line_breaks_survives_its_field() {
        const Setting& setting = *find_setting("generation.stop_strings");
        const Json list = Json::array({"a, b", "\n\n", "\""});
        QVERIFY(*field_value(setting, field_text(setting, list)) == list);
    }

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

    void the_batch_in_words_counts_what_the_algorithm_takes() {
        for (const auto& [algorithm, parts] :
             {std::pair<std::string, QStringList>{"sft",
                                                  {"takes 6 examples from", "2 updates", "60 examples"}},
              {"dpo", {"6 pairs", "12 texts", "4 pairs at a time", "3 of a step's pairs"}},
              {"reward_model", {"6 pairs", "60 pairs"}},
              {"grpo",
               {"48 samples", "8 samples are compared", "12 updates", "2 more rounds", "at least 480"}},
              {"reinforce++", {"draws 6 samples", "1 epoch", "draws 60 samples"}}}) {
            const Json document = {{"steps", 10},
                                   {"algorithm", {{"name", algorithm}, {"resample", 2}}},
                                   {"batch", {{"prompts", 6}, {"mini", 4}}},
                                   {"devices", {{"ranks", 2}}}};
            const QString words = describe_batch_sizes(typed_config(resolve_config(document).document));
            for (const QString& part : parts) QVERIFY2(words.contains(part), qPrintable(part + ": " + words));
        }
    }

    void a_lists_special_word_is_stored_alone_unless_quoted() {
        QCOMPARE(typed("policy.lora.targets", " all-linear "), "\"all-linear\"");
        QCOMPARE(typed("policy.lora.targets", "\"all\""), "[\"all\"]");
        QCOMPARE(typed("policy.lora.targets", "q_proj"), "[\"q_proj\"]");
    }

    void an_object_survives_its_field_and_a_flawed_one_is_explained() {
        const Setting& setting = *find_setting("data.draw");
        const Json object = Json::parse(R"({"a": ["x,\ny", {"b": null}], "c": [1.5]})");
        QVERIFY(*field_value(setting, field_text(setting, object)) == object);
        for (const auto& [text, flaw] : {std::pair<QString, QString>{"{\n\"a\" 1}", "line 2"},
                                         {"[1]", "not an object"},
                                         {"{\"a\": 1, \"a\": 2}", "twice"},
                                         {"{\"a\": 1e999}", "overflow"},
                                         {QString(100000, '['), "too deeply"}}) {
            ConfigDraft draft;
            draft.set("data.draw", field_value(setting, text));
            const auto problem = std::ranges::find(draft.resolved().problems, "data.draw", &Problem::key);
            QVERIFY2(problem != draft.resolved().problems.end() && qt(problem->message).contains(flaw),
                     qPrintable(flaw));
        }
    }

    void paths_are_anchored_but_programs_templates_and_a_judges_model_are_not() {
        const PrivateHome home;
        const std::string file = home.path("saved.json").toStdString();
        Json document = Json::parse(R"({"data": {"chat": {"template": "{{ a }}/b\n"}}, "rewards": [
            {"type": "python", "file": "r.py", "interpreter": "env/bin/python", "arguments": {"file": "f"}},
            {"type": "python", "interpreter": "python3"}, {"type": "adapter", "path": "./adapter"},
            {"type": "judge", "model": "./served"}]})");
        save_config(document, file);
        document["rewards"][0]["file"] = (fs::current_path() / "r.py").string();
        document["rewards"][0]["interpreter"] = (fs::current_path() / "env/bin/python").string();
        document["rewards"][2]["path"] = (fs::current_path() / "adapter").string();
        QCOMPARE(qt(load_config(file).dump()), qt(document.dump()));
    }

    void the_batch_in_words_counts_both_passes_but_trains_the_chosen_ones() {
        Config config{.steps = 10, .batch = {.prompts = 8, .samples_per_prompt = 1, .mini = 4, .epochs = 1}};
        config.generation.second_pass = SecondPassConfig{.trained = {false, true}};
        for (const char* part : {"draws 16 samples", "8 of them", "2 updates", "160 samples"}) {
            QVERIFY2(describe_batch_sizes(config).contains(part), part);
        }
    }

    void a_malformed_section_can_be_mended_from_the_form() {
        ConfigDraft draft;
        draft.replace(Json::parse(R"({"batch": 5, "policy.model": "x", "algorithm": {"kl.coef": 1}})"));
        draft.set("batch.prompts", Json(8));
        draft.set("policy.model", std::nullopt);
        draft.set("algorithm.kl.coef", std::nullopt);
        QCOMPARE(qt(draft.document().dump()), "{\"batch\":{\"prompts\":8},\"algorithm\":{}}");
    }

    void a_typed_relative_path_is_saved_absolute() {
        const PrivateHome home;
        const std::string file = home.path("saved.json").toStdString();
        save_config({{"data", {{"train", "prompts.txt"}}}}, file);
        QCOMPARE(qt(load_config(file)["data"]["train"]), qt(fs::current_path() / "prompts.txt"));
    }

    void the_batch_in_words_counts_a_short_last_update_and_accumulation() {
        const QString words = describe_batch_sizes(
            {.steps = 10,
             .batch = {.prompts = 25, .samples_per_prompt = 2, .mini = 16, .micro = 4, .epochs = 2},
             .devices = {.ranks = 3}});
        for (const char* part :
             {"50 samples", "8 updates", "up to 17", "up to 6", "over 2 micro-batches", "500 samples"}) {
            QVERIFY2(words.contains(part), part);
        }
    }

    void undo_takes_back_a_fields_typing_as_one_step_and_an_opened_file_too() {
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

    void a_fix_reaches_into_rewards_and_held_out_sets_and_keeps_the_rest() {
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
        for (const auto& [text, flaw] :
             {std::pair{"1, x", "invalid value: \"x\""}, {"1, 1", "1 twice"}, {"", "no value"}}) {
            draft.set("seed", std::make_optional<Json>(sweep_values(*find_setting("seed"), text)));
            const auto problem = std::ranges::find(draft.resolved().problems, "seed", &Problem::key);
            QVERIFY2(problem != draft.resolved().problems.end() && qt(problem->message).contains(flaw), flaw);
        }
    }

    void a_sweeps_values_survive_their_field() {
        for (const auto& [key, list] : {std::pair{"optimizer.lr", "[1e-05,0.003]"},
                                        {"batch.micro", "[\"auto\",4]"},
                                        {"algorithm.kl.target", "[null,6]"},
                                        {"devices.offload", "[true,false]"},
                                        {"policy.model", "[\"a/b\",\"/c\"]"},
                                        {"rewards[].pattern", "[\"a,b\",\"12\",\"null\"]"}}) {
            QCOMPARE(qt(sweep_values(*find_setting(key), sweep_text(Json::parse(list))).dump()), list);
        }
    }

    void a_hub_dataset_is_not_made_a_path() {
        const PrivateHome home;
        const std::string file = home.path("saved.json").toStdString();
        const QString name = "hf://datasets/owner/name@v1/train.parquet";
        save_config({{"data", {{"train", *field_value(*find_setting("data.train"), name)}}}}, file);
        QCOMPARE(qt(read_json_file(file)["data"]["train"]), name);
    }

    void the_check_estimates_memory_and_finds_a_missing_file() {
        const PrivateHome home;
        ConfigDraft draft;
        draft.replace(load_config("offline"));
        const Preflight preflight(draft, nullptr);
        QTRY_VERIFY_WITH_TIMEOUT(preflight.state() != Preflight::State::Checking, kPatienceMs);
        QCOMPARE(preflight.state(), Preflight::State::Passed);
        QVERIFY(preflight.report().memory && preflight.report().memory->bytes > 0);

        draft.set("data.train", Json(home.path("absent.txt").toStdString()));
        QTRY_VERIFY_WITH_TIMEOUT(preflight.state() != Preflight::State::Checking, kPatienceMs);
        QCOMPARE(preflight.state(), Preflight::State::Refused);
        QCOMPARE(qt(preflight.problems().at(0).key), "data.train");
    }
};

std::unique_ptr<QObject> draft_suite() {
    return std::make_unique<DraftTest>();
}

#include "draft_test.moc"
