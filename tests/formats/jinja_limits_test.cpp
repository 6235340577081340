// A Jinja template's limits on time, memory and recursion.

#include "formats/jinja/template.h"
#include "tests/formats/chat_fixture.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class JinjaLimitsTest : public QObject {
    Q_OBJECT

    // The text, or else why there is none.
    static std::string outcome_of(const std::string& source, const jinja::Limits& limits) {
        try {
            return jinja::Template(source).render(Json::object(), {}, limits);
        } catch (const jinja::TemplateError& error) {
            return error.what();
        }
    }

private slots:
    // Each would take minutes, within one step.
    void a_templates_time_limit_holds_within_a_filter_or_method() {
        for (const char* slow :
             {"([[1]] * 100000) | sum(start=[])", "range(100000) | select('in', range(100000))",
              "('a' * 2000000).rfind('a' * 1000000 + 'b')", "('a' * 500000).strip('b' * 9000000 + 'a')"}) {
            QCOMPARE(outcome_of("{{ " + std::string(slow) + " }}", {.seconds = 0.25}).c_str(),
                     "it takes more than 0.25 seconds");
        }
    }

    void the_memory_limit_covers_all_live_values() {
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

REINS_TEST_SUITE(JinjaLimitsTest)
#include "jinja_limits_test.moc"
