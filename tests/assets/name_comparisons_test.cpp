// Scans the sources for comparisons with the name of an algorithm, a reward type or a model family. Code
// should ask the spec for a trait instead, so that adding one stays a small change.
#include <QRegularExpression>
#include <algorithm>

#include "assets/models/families/families.h"
#include "base/files/files.h"
#include "schema/specs/algorithm_spec.h"
#include "schema/specs/reward_spec.h"
#include "tests/suite.h"

using namespace reins;

class NameComparisonsTest : public QObject {
    Q_OBJECT

    // `subject` is a pattern for the end of what is compared with the name.
    template <class Row>
    static QRegularExpression comparison_with(const std::vector<Row>& table, std::string Row::*name,
                                              const QString& subject = "") {
        QStringList names;
        for (const Row& row : table) names << QRegularExpression::escape(QString::fromStdString(row.*name));
        const QString literal = "(Json\\()?\"(" + names.join('|') + ")\"";
        const QString test = "([=!]=|\\b(starts_?[wW]ith|ends_?[wW]ith|contains|has)\\()";
        return QRegularExpression(subject + test + "\\s*" + literal + "|" + literal + "\\)?\\s*[=!]=\\s*" +
                                  subject);
    }

    // "file:line" for each match outside the paths that start with one of `allowed`.
    static QString matches_outside(const QRegularExpression& pattern, const QStringList& allowed) {
        const fs::path root = REINS_SOURCE_DIR;
        QStringList found;
        for (const char* folder : {"training", "app", "ui"}) {
            for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root / folder)) {
                const QString file = QString::fromStdString(entry.path().lexically_relative(root));
                const auto is_inside = [&](const QString& path) { return file.startsWith(path); };
                if (!(file.endsWith(".cpp") || file.endsWith(".h")) ||
                    std::ranges::any_of(allowed, is_inside))
                    continue;
                const QString text = QString::fromStdString(read_file(entry.path()));
                for (auto matches = pattern.globalMatch(text); matches.hasNext();) {
                    const auto line = text.left(matches.next().capturedStart()).count('\n') + 1;
                    found << file + ':' + QString::number(line);
                }
            }
        }
        return found.join(' ');
    }

    // These translate other trainers' settings and earlier formats, where names are the subject.
    const QStringList translators_{"training/cli/import/", "training/schema/config/migration.cpp"};

private slots:
    void no_code_compares_algorithm_names() {
        const QRegularExpression pattern = comparison_with(algorithm_specs(), &AlgorithmSpec::name);
        QVERIFY(pattern.match("algorithm.name !=\n    \"reinforce++\"").hasMatch());
        QVERIFY(pattern.match("Json(\"dpo\") == algorithm").hasMatch());
        QVERIFY(!matches_outside(pattern, {}).isEmpty());
        QCOMPARE(matches_outside(pattern, translators_), QString());
    }

    // Words such as "length" and "http" have other meanings too, so only comparisons with a type count.
    void no_code_compares_reward_types() {
        const QRegularExpression pattern =
            comparison_with(reward_specs(), &RewardSpec::name, "[\\w.]*type\\b[^=!;\\n]{0,12}");
        QVERIFY(pattern.match("reward.value(\"type\", Json()) == Json(\"judge\")").hasMatch());
        QVERIFY(!pattern.match("finish == \"length\"").hasMatch());
        QCOMPARE(matches_outside(pattern, translators_), QString());
    }

    void no_code_compares_model_families() {
        const QRegularExpression pattern = comparison_with(model_families(), &ModelFamily::type);
        QVERIFY(pattern.match("type.ends_with(\"bert\")").hasMatch());
        QCOMPARE(matches_outside(pattern, {"training/assets/models/families/",
                                           "training/formats/tokenizers/tokenizer_files.cpp"}),
                 QString());
    }
};

REINS_TEST_SUITE(NameComparisonsTest)
#include "name_comparisons_test.moc"
