// Which field of a row is the prompt.

#include "tests/assets/prompt_files.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class RowLayoutTest : public QObject, private PromptFiles {
    Q_OBJECT

private slots:
    void other_fields_stay_as_columns() {
        const auto rows = read("a.jsonl", R"({"z": 1, "prompt": "", "tags": [null]})");
        QCOMPARE(rows.at(0).prompt, ""s);
        QCOMPARE(rows.at(0).columns.dump(), R"({"z":1,"tags":[null]})"s);
    }

    void the_prompt_is_the_configured_or_standard_or_only_string_field() {
        const std::string row = R"({"text": "t", "mine": "m"})";
        QCOMPARE(prompts("a.jsonl", row, "mine"), "1:m|"s);
        QCOMPARE(prompts("a.jsonl", row), "1:t|"s);
        VERIFY_REFUSED(read("a.jsonl", R"({"question": "q", "text": "t"})"), "\"question\" would not reach");
        QCOMPARE(prompts("a.jsonl", R"({"id": 7, "review": "r"})"), "1:r|"s);
    }

    void an_unclear_column_names_the_setting_and_the_nearest() {
        const std::string row = R"({"Prompts": "p", "answer": "a"})";
        VERIFY_REFUSED(read("a.jsonl", row), "Did you mean \"Prompts\"? Set data.prompt_column");
        VERIFY_REFUSED(read("a.jsonl", row, "anwser"), "Did you mean \"answer\"? Set data.prompt_column");
    }

    void an_id_beside_a_chat_is_not_taken_for_the_prompt() {
        VERIFY_REFUSED(read("a.jsonl", R"({"id": "x1", "turns": [{"role": "user"}]})"), "data.prompt_column");
        const auto rows = read("a.jsonl", R"({"id": "x1", "messages": [{"from": "human", "value": "Hi"}]})");
        QVERIFY(rows[0].chat == Json::parse(R"([{"role": "user", "content": "Hi"}])"));
    }

    void rows_do_not_switch_between_fields() {
        VERIFY_REFUSED(read("a.jsonl", "{\"text\": \"a\"}\n{\"prompt\": \"b\"}"),
                       "line 1: it has no field \"prompt\"");
    }

    void an_alpaca_row_is_a_chat() {
        const std::string row =
            R"({"system": "s", "history": [["q", "a"]], "instruction": "i", "input": "x", "output": "o", "text": "i x o"})";
        std::string turns;
        const auto rows = read("a.jsonl", row);
        for (const Json& message : rows.at(0).chat)
            turns += message["role"].get<std::string>() + ":" + message["content"].get<std::string>() + "|";
        QCOMPARE(turns, "system:s|user:q|assistant:a|user:i\n\nx|"s);
        VERIFY_REFUSED(read("a.jsonl", row, "instruction"), "\"history\" would not reach");
        QVERIFY(read("a.jsonl", R"({"instruction": "alone"})").at(0).chat.is_null());
        VERIFY_REFUSED(read("a.jsonl", R"({"instruction": "i", "input": true, "output": "o"})"),
                       "\"input\" is the boolean true");
        VERIFY_REFUSED(read("a.jsonl", R"({"instruction": "i", "input": "", "history": [["q", null]]})"),
                       "\"history\" is not a list of pairs");
    }

    void a_standard_prompt_field_wins_over_other_layouts() {
        QCOMPARE(prompts("a.jsonl", R"({"prompt": "p", "instruction": "i", "output": "o"})"), "1:p|"s);
        for (const char* start : {"", R"({"role": "user", "content": "other"},)"}) {
            const Json chat = Json::parse("["s + start + R"({"role": "assistant", "content": "a"}])");
            const auto rows =
                read("a.jsonl", Json{{"prompt", "p"}, {"chosen", chat}, {"rejected", chat}}.dump());
            QVERIFY(rows.at(0).prompt == "p" && rows.at(0).chat.is_null());
        }
    }

    void a_pairs_prompt_is_its_common_prefix() {
        const auto shared = [&](const char* chosen, const char* rejected) {
            return read("a.jsonl", Json{{"chosen", chosen}, {"rejected", rejected}}.dump()).at(0).prompt;
        };
        QCOMPARE(shared("The sky is blue.", "The sky is black."), "The sky is"s);
        QCOMPARE(shared("It is so", "It is so bad"), "It is"s);
        QCOMPARE(shared("空は青", "空は雨"), "空は"s);
        QCOMPARE(shared("\n\nHuman: Hi\n\nAssistant: I am here", "\n\nHuman: Hi\n\nAssistant: I am not"),
                 "\n\nHuman: Hi\n\nAssistant:"s);
        QCOMPARE(shared("Yes", ""), ""s);
    }

    void responses_beside_an_unknown_prompt_field_are_not_taken_for_full_texts() {
        VERIFY_REFUSED(read("a.jsonl", R"({"task": "2+2?", "chosen": "4", "rejected": "5"})"),
                       "data.prompt_column");
        QCOMPARE(prompts("a.jsonl",
                         R"({"id": "x", "chosen": "Two and two is 4", "rejected": "Two and two is 5"})"),
                 "1:Two and two is|"s);
        QCOMPARE(prompts("a.jsonl", R"({"review": "r", "chosen": 1, "rejected": 0})"), "1:r|"s);
    }
};

REINS_TEST_SUITE(RowLayoutTest)
#include "row_layout_test.moc"
