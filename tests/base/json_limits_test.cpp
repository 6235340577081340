// The limit on nesting in JSON.

#include "base/json/json_limits.h"
#include "tests/suite.h"

using namespace reins;

class JsonLimitsTest : public QObject {
    Q_OBJECT

    static std::string nested(int depth) { return std::string(depth, '[') + std::string(depth, ']'); }

private slots:
    void nesting_is_counted_outside_of_strings() {
        QVERIFY(json_or_discarded(nested(256)).is_array());
        QVERIFY(json_or_discarded(nested(257)).is_discarded());
        QVERIFY(json_or_discarded(R"("\")" + nested(257) + '"').is_string());
        QVERIFY(json_or_discarded(R"(["\\",)" + nested(256) + ']').is_discarded());
    }
};

REINS_TEST_SUITE(JsonLimitsTest)
#include "json_limits_test.moc"
