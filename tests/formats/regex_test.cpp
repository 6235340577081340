// Regular expressions.

#include "formats/text/regex.h"
#include "tests/refusal.h"
#include "tests/suite.h"

using namespace reins;
using namespace std::string_literals;

class RegexTest : public QObject {
    Q_OBJECT

    static std::string matches(const std::string& pattern, std::string_view text) {
        std::string all;
        for (const std::string_view match : Regex(pattern).find_all(text)) all.append(match) += '|';
        return all;
    }

private slots:
    // The expected values are those of Python's re.findall.
    void patterns_find_unicode_and_empty_matches() {
        QCOMPARE(matches(R"(\w+)", "né à 語!"), "né|à|語|"s);
        QCOMPARE(matches("a*", "éaab"), "|aa|||"s);
        QCOMPARE(matches("x?", {}), "|"s);
    }

    void a_long_match_does_not_exhaust_the_stack() {
        const std::string text(100000, 'a');
        QCOMPARE(Regex("(a|b)+").find_all(text).at(0).size(), text.size());
    }

    void an_invalid_pattern_or_string_is_refused() {
        VERIFY_REFUSED(Regex("ab)"), "offset 2");
        VERIFY_REFUSED(matches("a", "a\xFF"), "UTF-8");
    }
};

REINS_TEST_SUITE(RegexTest)
#include "regex_test.moc"
