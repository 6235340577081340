// Replays the seeds of each fuzz target, and the findings that are too large to keep as files.
#include <QTest>

#include "base/json/json_limits.h"
#include "formats/jinja/template.h"
#include "tests/fuzz/targets.h"
#include "tests/refusal.h"

using namespace reins;

namespace {

std::string repeated(const std::string& unit, int count) {
    return QByteArray::fromStdString(unit).repeated(count).toStdString();
}

std::string nested(int depth) {
    return repeated("[", depth) + repeated("]", depth);
}

// The text, or else why there is none.
std::string outcome_of(const std::string& source, const jinja::Limits& limits) {
    try {
        return jinja::Template(source).render(Json::object(), {}, limits);
    } catch (const jinja::TemplateError& error) {
        return error.what();
    }
}

}  // namespace

class FuzzTest : public QObject {
    Q_OBJECT

private slots:
    void seeds_are_accepted_unless_their_name_says_refused_data() {
        QTest::addColumn<QString>("target");
        QTest::addColumn<QString>("file");
        for (const auto& [name, target] : fuzz::targets()) {
            for (const fs::path& seed : fs::directory_iterator(REINS_SOURCE_DIR "/tests/fuzz/seeds/" + name))
                QTest::addRow("%s/%s", name.c_str(), seed.filename().c_str()) << name.c_str() << seed.c_str();
        }
    }

    void seeds_are_accepted_unless_their_name_says_refused() {
        QFETCH(QString, target);
        QFETCH(QString, file);
        const fs::path seed = file.toStdString();
        QCOMPARE(fuzz::targets().at(target.toStdString())(read_file(seed)),
                 !seed.filename().string().starts_with("refused-"));
    }

    void nesting_is_counted_outside_of_texts() {
        QVERIFY(json_or_discarded(nested(256)).is_array());
        QVERIFY(json_or_discarded(nested(257)).is_discarded());
        QVERIFY(json_or_discarded(R"("\")" + nested(257) + '"').is_string());
        QVERIFY(json_or_discarded(R"(["\\",)" + nested(256) + ']').is_discarded());
    }

    // Copying each of these recursed once for every level.
    void deep_json_is_refused_wherever_it_comes_in() {
        const std::string deep = R"({"a":)" + nested(30000) + ',';
        QVERIFY(!fuzz::socket_messages(deep + R"("type":"command","command":"pause","status":{}})" + '\n'));
        const std::string model = R"("model":{"vocab":{},"merges":[]}})";
        QVERIFY(fuzz::tokenizer("\n--- tokenizer.json\n{" + model));
        QVERIFY(!fuzz::tokenizer("\n--- tokenizer.json\n" + deep + model));
        QVERIFY(!fuzz::safetensors(R"({"__metadata__":)" + nested(30000) + "}\n--- data\n"));
        QVERIFY(!fuzz::configuration("steps=" + deep + "\"b\":1}\n--- a.json\n{}"));
        const fs::path folder = fuzz::folder_with(fuzz::Parts("\n--- a\n" + deep + model), {"a"});
        VERIFY_REFUSED(read_json_file(folder / "a"), "nests more than 256 levels");
    }

    // Each would take minutes, within one step.
    void a_templates_time_limit_holds_within_a_filter_or_method() {
        for (const char* slow :
             {"([[1]] * 100000) | sum(start=[])", "range(100000) | select('in', range(100000))",
              "('a' * 2000000).rfind('a' * 1000000 + 'b')", "('a' * 500000).strip('b' * 9000000 + 'a')"}) {
            QCOMPARE(outcome_of("{{ " + std::string(slow) + " }}", {.seconds = 0.25}).c_str(),
                     "it takes more than 0.25 seconds");
        }
    }

    void a_templates_memory_limit_is_on_all_that_it_holds_at_one_time() {
        const auto outcome = [](const std::string& source) {
            return outcome_of("{% set a = 'a' * 1000 * 100 %}{% set r = range(2000) %}" + source,
                              {.max_memory_bytes = 1 << 20});
        };
        for (const char* body : {"{% set b = a ~ 'b' %}{{ f() }}", "{{ a }}{{ f() }}",
                                 "{% for i in r %}{{ f() }}{% endfor %}"}) {
            QCOMPARE(outcome("{% macro f() %}" + std::string(body) + "{% endmacro %}{{ f() }}").c_str(),
                     "its values use more than 1 MiB in total");
        }
        QCOMPARE(outcome("{% for i in range(100) %}{% set b = a ~ 'b' %}{% endfor %}done").c_str(), "done");
        QCOMPARE(outcome("{{ {}[a] + 1 }}"),
                 "it applies + to the undefined " + repeated("a", 60) + " and a number");
    }

    void a_filter_cannot_recurse_through_its_arguments() {
        QCOMPARE(outcome_of("{{ 'a' | map(" + repeated("'map', ", 300) + ") }}", {}).c_str(),
                 "a call has too many arguments");
    }
};

QTEST_APPLESS_MAIN(FuzzTest)
#include "test_fuzz.moc"
