// Reading and writing JSON Lines.
#include <cmath>

#include "base/json/json.h"
#include "base/json/json_lines.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

class JsonLinesTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

private slots:
    void lines_come_out_complete_however_the_bytes_arrive() {
        const std::string text = "one\n\ntwo two\nthree\nunfinished";
        for (size_t piece = 1; piece <= text.size(); ++piece) {
            LineSplitter splitter;
            std::string seen;
            for (size_t at = 0; at < text.size(); at += piece) {
                splitter.append(text.substr(at, piece));
                while (const auto line = splitter.next()) seen += *line + "|";
            }
            QCOMPARE(seen, "one||two two|three|");
        }
    }

    void a_partial_last_line_is_not_read() {
        const std::vector<FileLine> lines = read_lines(folder_.write("r.jsonl", "{}\n[1]\n{\"to"), 3, 100);
        QCOMPARE(lines.size(), 1U);
        QCOMPARE(lines[0].text, "[1]");
        QCOMPARE(lines[0].next, 7);
    }

    void non_finite_numbers_are_written_as_strings() {
        QCOMPARE(to_line({number_to_json(NAN), number_to_json(INFINITY), number_to_json(-INFINITY),
                          number_to_json(0.5)}),
                 "[\"nan\",\"inf\",\"-inf\",0.5]\n");
    }
};

REINS_TEST_SUITE(JsonLinesTest)
#include "json_lines_test.moc"
