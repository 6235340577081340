// Prompt files as people save them are read rightly, or refused with a place and a fix.
#include <QTemporaryDir>
#include <QTest>

#include "assets/datasets/packed_rows.h"
#include "assets/examples/example_rows.h"
#include "tests/refusal.h"

using namespace reins;
using namespace std::string_literals;

std::vector<Row> read_rows(const fs::path& file, const std::optional<std::string>& prompt_column) {
    std::vector<Row> rows;
    ExampleRows({{file}}, {.prompt_column = prompt_column}, RowUse::Prompts).each([&](ExampleRow& example) {
        rows.push_back(std::move(example.row));
    });
    return rows;
}

class RowsTest : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;

    std::vector<Row> read(const std::string& name, const std::string& content,
                          const std::optional<std::string>& column = {}) {
        const fs::path file = fs::path(folder_.path().toStdString()) / name;
        write_file_atomically(file, content);
        return read_rows(file, column);
    }

    // "line:prompt|" for each row.
    std::string prompts(const std::string& name, const std::string& content,
                        const std::optional<std::string>& column = {}) {
        std::string all;
        for (const Row& row : read(name, content, column))
            all += std::to_string(row.line) + ":" + row.prompt + "|";
        return all;
    }

private slots:
    void text_keeps_spaces_and_skips_blank_lines() {
        QCOMPARE(prompts("a.txt", " one \n\n \t\xC2\xA0\ntwo"), "1: one |4:two|"s);
    }

    void every_line_end_gives_the_same_rows() {
        for (const char* content : {"a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r"})
            QCOMPARE(prompts("a.TXT", content), "1:a|3:b|"s);
    }

    void byte_order_marks_are_not_text() {
        const std::string mark = "\xEF\xBB\xBF";
        QCOMPARE(prompts("a.txt", mark + "a\n" + mark + "b"), "1:a|2:b|"s);
        QCOMPARE(prompts("a.ndjson", mark + R"({"prompt": "a"})"), "1:a|"s);
    }

    void utf16_is_read_in_both_byte_orders() {
        QCOMPARE(prompts("a.txt", "\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"s), "1:é|2:😀|"s);
        QCOMPARE(prompts("a.txt", "\xFE\xFF\0\xE9\0\n\xD8\x3D\xDE\x00"s), "1:é|2:😀|"s);
    }

    void broken_characters_are_refused_with_the_line() {
        VERIFY_REFUSED(read("a.txt", "naïve\ncaf\xE9\n"), "line 2: character 4");
        VERIFY_REFUSED(read("a.txt", "xy\0z"s), "Save the file as UTF-8");
        VERIFY_REFUSED(read("a.txt", "\xFF\xFEx\0\n\0\x3D\xD8"s), "line 2");
        VERIFY_REFUSED(read("a.txt", "\xFF\xFEx\0y"s), "line 1");
    }

    void other_fields_stay_as_columns() {
        const auto rows = read("a.jsonl", R"({"z": 1, "prompt": "", "tags": [null]})");
        QCOMPARE(rows.at(0).prompt, ""s);
        QCOMPARE(rows.at(0).columns.dump(), R"({"z":1,"tags":[null]})"s);
    }

    void the_prompt_is_the_chosen_or_usual_or_only_text_field() {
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

    void a_prompt_that_is_no_text_is_found_deep_in_the_file() {
        std::string good;
        for (int row = 0; row < 500; ++row) good += "{\"prompt\": \"a\"}\n";
        const auto with = [&](const std::string& value) {
            return read("a.jsonl", good + "{\"prompt\": " + value + "}");
        };
        VERIFY_REFUSED(with("null"), "line 501: the field \"prompt\" is null");
        VERIFY_REFUSED(with("true"), "line 501: the field \"prompt\" is the boolean true");
        VERIFY_REFUSED(with("12"), "line 501: the field \"prompt\" is the number 12");
        VERIFY_REFUSED(with(R"([{"role": "user", "content": null}])"), "line 501: ");
        VERIFY_REFUSED(with(R"([{"role": "assistant", "content": "a"}])"),
                       "line 501: its chat ends with the assistant");
    }

    void a_line_that_is_not_one_sound_object_is_refused() {
        VERIFY_REFUSED(read("a.jsonl", "{\"prompt\": \"a\"}\n{\"prompt\": \"b"),
                       "line 2: it is not valid JSON");
        VERIFY_REFUSED(read("a.jsonl", R"({"prompt": "\ud83d"})"), "line 1: it is not valid JSON");
        VERIFY_REFUSED(read("a.jsonl", R"([{"prompt": "a"}])"), "a JSON array, not an object");
        VERIFY_REFUSED(read("a.jsonl", R"({"prompt": "a", "prompt": "b"})"), "\"prompt\" appears twice");
        VERIFY_REFUSED(read("a.jsonl", "{\"x\": " + std::string(100000, '[')), "nested more than 64");
    }

    void a_json_file_is_an_array_or_json_lines() {
        QCOMPARE(prompts("a.json", "\xEF\xBB\xBF\r\n [\r\n{\"prompt\": \"a\"},\r\n\r\n{\"prompt\": \"b\"}]"),
                 "1:a|2:b|"s);
        QCOMPARE(prompts("a.json", "{\"prompt\": \"a\"}\n\n{\"prompt\": \"b\"}"), "1:a|3:b|"s);
        QCOMPARE(read("a.json", R"([{"prompt": "a", "x": [{"x": {}}, []]}])").at(0).columns.dump(),
                 R"({"x":[{"x":{}},[]]})"s);
    }

    void faults_in_an_array_name_the_item() {
        const auto with = [&](const std::string& item) {
            return read("a.json", "[{\"prompt\": \"a\"},\n\n" + item + "]");
        };
        VERIFY_REFUSED(with(R"({"prompt": null})"), "item 2: the field \"prompt\" is null");
        VERIFY_REFUSED(with(R"("b")"), "item 2: it is a JSON string, not an object");
        VERIFY_REFUSED(with("[]"), "item 2: it is a JSON array, not an object");
        VERIFY_REFUSED(with(R"({"prompt": "a", "prompt": "b"})"),
                       "item 2: the field \"prompt\" appears twice");
        VERIFY_REFUSED(with(R"({"prompt" "b"})"), "at line 3, column");
        VERIFY_REFUSED(with("{\"x\": " + std::string(100000, '[')), "item 2: it is nested more than 64");
        VERIFY_REFUSED(read("a.json", "{\n\"data\": []\n}"), "one JSON object, not a list");
        VERIFY_REFUSED(read("a.json", "[]"), "has no rows");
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

    void a_usual_prompt_field_stands_whatever_lies_beside_it() {
        QCOMPARE(prompts("a.jsonl", R"({"prompt": "p", "instruction": "i", "output": "o"})"), "1:p|"s);
        for (const char* start : {"", R"({"role": "user", "content": "other"},)"}) {
            const Json chat = Json::parse("["s + start + R"({"role": "assistant", "content": "a"}])");
            const auto rows =
                read("a.jsonl", Json{{"prompt", "p"}, {"chosen", chat}, {"rejected", chat}}.dump());
            QVERIFY(rows.at(0).prompt == "p" && rows.at(0).chat.is_null());
        }
    }

    void a_pairs_prompt_is_the_start_that_it_shares() {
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

    void answers_to_a_field_of_unknown_name_are_not_taken_for_whole_texts() {
        VERIFY_REFUSED(read("a.jsonl", R"({"task": "2+2?", "chosen": "4", "rejected": "5"})"),
                       "data.prompt_column");
        QCOMPARE(prompts("a.jsonl",
                         R"({"id": "x", "chosen": "Two and two is 4", "rejected": "Two and two is 5"})"),
                 "1:Two and two is|"s);
        QCOMPARE(prompts("a.jsonl", R"({"review": "r", "chosen": 1, "rejected": 0})"), "1:r|"s);
    }

    void a_line_end_or_character_may_straddle_any_block() {
        for (const size_t block : {size_t{1} << 16, size_t{1} << 17}) {
            for (size_t length = block - 8; length < block + 3; ++length) {
                const std::string text = std::string(length, 'x') + "😀";
                const auto rows = read("a.txt", text + "\r\nb");
                QVERIFY(rows.size() == 2 && rows[0].prompt == text && rows[1].line == 2);
            }
        }
    }

    void a_short_first_row_above_numbers_is_not_taken_for_a_header() {
        VERIFY_REFUSED(read("a.csv", "Name a colour,N/A\nAdd 1 and 2,3\nAdd 2 and 2,4"), "data.header");
    }

    void a_packed_row_comes_back_as_it_was() {
        const auto rows =
            read("a.json", R"([{"instruction": "é", "input": "x", "n": [0.1, -1, 1.0, null]}])");
        PackedRows packed;
        packed.add(7, rows.at(0));
        packed.add(9, {.line = 12, .prompt = "plain"});
        const auto [index, row] = packed.at(0);
        QVERIFY(index == 7 && row.line == 1 && row.unit() == "item"s && row.is_instruction);
        QVERIFY(row.prompt == "é\n\nx" && row.chat == rows[0].chat);
        QCOMPARE(row.columns.dump(), R"({"instruction":"é","input":"x","n":[0.1,-1,1.0,null]})"s);
        QVERIFY(packed.at(1).row.prompt == "plain" && packed.at(1).row.chat.is_null());
    }

    void unusable_files_are_refused() {
        VERIFY_REFUSED(read("a.txt", "\n \n"), "has no rows");
        VERIFY_REFUSED(read("a.jsonl", ""), "has no rows");
        VERIFY_REFUSED(read("a.xml", "<prompt/>"), ".xml files are not supported");
        VERIFY_REFUSED(read("a.txt", R"({"prompt": "a"})"), "Rename it to end in .jsonl");
        VERIFY_REFUSED(read_rows("/no/such.txt", {}), "Cannot read /no/such.txt");
    }

    void gsm8k_is_read_whole() {
        const fs::path file = REINS_SOURCE_DIR "/../shared/data/gsm8k/test.jsonl";
        if (!fs::exists(file)) QSKIP("GSM8K is not in ../shared/data");
        const auto rows = read_rows(file, {});
        QCOMPARE(rows.size(), size_t{1319});
        QVERIFY(rows[0].prompt.starts_with("Janet’s ducks lay 16 eggs"));
        QVERIFY(rows[0].columns["answer"].get<std::string>().ends_with("#### 18"));
    }
};

QTEST_APPLESS_MAIN(RowsTest)
#include "test_rows.moc"
