// Rows packed in memory.

#include "assets/datasets/packed_rows.h"
#include "tests/assets/prompt_files.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;
using namespace std::string_literals;

class PackedRowsTest : public QObject, private PromptFiles {
    Q_OBJECT

private slots:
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
};

REINS_TEST_SUITE(PackedRowsTest)
#include "packed_rows_test.moc"
