// The numeric ranges of the sample filters.
#include <optional>

#include "app/samples/sample_search.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class BoundsTest : public QObject {
    Q_OBJECT

private slots:
    void a_range_is_read_as_people_type_it() {
        const auto read = [](const QString& text, bool is_signed) {
            const std::optional<Bounds> bounds = parse_bounds(text, is_signed);
            if (bounds && parse_bounds(bounds_text(*bounds, is_signed), is_signed) != bounds)
                return QString("lossy");
            return bounds ? describe_bounds(*bounds) : QString("refused");
        };
        for (const auto& [text, description] : {std::pair{"", ""},
                                                {"12", "12"},
                                                {"10-20", "10 to 20"},
                                                {"10 to 20", "10 to 20"},
                                                {"10:", "≥ 10"},
                                                {"-20", "≤ 20"},
                                                {">= 3", "≥ 3"},
                                                {"20-10", "refused"},
                                                {"1.5", "refused"},
                                                {"x", "refused"},
                                                {"99999999999999999999", "refused"}})
            QCOMPARE(read(text, false), description);
        for (const auto& [text, description] : {std::pair{"-2", "−2"},
                                                {"-2..-1", "−2 to −1"},
                                                {"1-2", "1 to 2"},
                                                {"<= -0.5", "≤ −0.5"},
                                                {"1e-3..", "≥ 0.001"},
                                                {"..5", "≤ 5"},
                                                {"nan", "refused"}})
            QCOMPARE(read(text, true), description);
    }
};

REINS_TEST_SUITE(BoundsTest)
#include "bounds_test.moc"
