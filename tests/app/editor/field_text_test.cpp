// Converting between a form field's text and a setting's value.
#include <algorithm>
#include <optional>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class FieldTextTest : public QObject {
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

    void a_lists_keyword_is_stored_as_a_string_unless_quoted() {
        QCOMPARE(typed("policy.lora.targets", " all-linear "), "\"all-linear\"");
        QCOMPARE(typed("policy.lora.targets", "\"all\""), "[\"all\"]");
        QCOMPARE(typed("policy.lora.targets", "q_proj"), "[\"q_proj\"]");
    }

    void an_object_survives_its_field_and_an_invalid_one_is_explained() {
        const Setting& setting = *find_setting("data.draw");
        const Json object = Json::parse(R"({"a": ["x,\ny", {"b": null}], "c": [1.5]})");
        QVERIFY(*field_value(setting, field_text(setting, object)) == object);
        for (const auto& [text, error] : {std::pair<QString, QString>{"{\n\"a\" 1}", "line 2"},
                                          {"[1]", "not an object"},
                                          {"{\"a\": 1, \"a\": 2}", "twice"},
                                          {"{\"a\": 1e999}", "overflow"},
                                          {QString(100000, '['), "too deeply"}}) {
            ConfigDraft draft;
            draft.set("data.draw", field_value(setting, text));
            const auto problem = std::ranges::find(draft.resolved().problems, "data.draw", &Problem::key);
            QVERIFY2(problem != draft.resolved().problems.end() && qt(problem->message).contains(error),
                     qPrintable(error));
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
};

REINS_TEST_SUITE(FieldTextTest)
#include "field_text_test.moc"
