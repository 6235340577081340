// Dataset files are read in any encoding and layout, or refused with the line and a fix.

#include "tests/assets/prompt_files.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class RowFilesTest : public QObject, private PromptFiles {
    Q_OBJECT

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

    void a_prompt_that_is_not_a_string_is_found_deep_in_the_file() {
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

    void a_line_that_is_not_one_valid_object_is_refused() {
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

    void errors_in_an_array_name_the_item() {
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

    void unusable_files_are_refused() {
        VERIFY_REFUSED(read("a.txt", "\n \n"), "has no rows");
        VERIFY_REFUSED(read("a.jsonl", ""), "has no rows");
        VERIFY_REFUSED(read("a.xml", "<prompt/>"), ".xml files are not supported");
        VERIFY_REFUSED(read("a.txt", R"({"prompt": "a"})"), "Rename it to end in .jsonl");
        VERIFY_REFUSED(read_prompt_rows("/no/such.txt", {}), "Cannot read /no/such.txt");
    }

    void every_gsm8k_row_is_read() {
        const fs::path file = REINS_SOURCE_DIR "/../shared/data/gsm8k/test.jsonl";
        if (!fs::exists(file)) QSKIP("GSM8K is not in ../shared/data");
        const auto rows = read_prompt_rows(file, {});
        QCOMPARE(rows.size(), size_t{1319});
        QVERIFY(rows[0].prompt.starts_with("Janet’s ducks lay 16 eggs"));
        QVERIFY(rows[0].columns["answer"].get<std::string>().ends_with("#### 18"));
    }
};

REINS_TEST_SUITE(RowFilesTest)
#include "row_files_test.moc"
