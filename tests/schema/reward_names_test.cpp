// The names of rewards that a configuration leaves unnamed.
#include <QStringList>
#include <QTest>

#include "tests/schema/minimal_config.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class RewardNamesTest : public QObject {
    Q_OBJECT

    static QString names_of(const std::vector<Json>& rewards) {
        Json document = minimal_config();
        document["rewards"] = rewards;
        const ResolvedConfig resolved = resolve_config(document);
        if (!resolved.problems.empty()) return QString::fromStdString(resolved.problems.front().message);
        QStringList names;
        for (const Json& reward : resolved.document.at("rewards"))
            names << QString::fromStdString(reward.at("name").get<std::string>());
        return names.join(' ');
    }
    static Json python(const Json& function, const Json& name = nullptr) {
        return {{"type", "python"}, {"file", "/a/checks.py"}, {"function", function}, {"name", name}};
    }

private slots:
    void the_only_reward_of_a_type_keeps_the_types_name() {
        QCOMPARE(names_of({python("correct"), {{"type", "length"}}}), "python length");
        QCOMPARE(names_of({python("correct"), python("tidy", "format")}), "python format");
    }

    void several_take_their_functions_names() {
        QCOMPARE(names_of({python("correct"), python("tidy"), python(nullptr)}), "correct tidy checks");
        QCOMPARE(names_of({python("correct", "python"), python("tidy")}), "python tidy");
    }

    void a_default_never_takes_a_name_that_is_in_use() {
        const Json length = {{"type", "length"}};
        QCOMPARE(names_of({length, length}), "length length_2");
        QCOMPARE(names_of({python("length"), python("mean"), length}), "checks python length");
        QCOMPARE(names_of({python("a", "same"), python("b", "same")}),
                 "The metric name reward/same is taken.");
    }
};

REINS_TEST_SUITE(RewardNamesTest)
#include "reward_names_test.moc"
