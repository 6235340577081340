// The combinations of environment settings that are refused, and what an environment makes optional.
#include <QTemporaryDir>

#include "schema/config/config.h"
#include "schema/hosts/host_paths.h"
#include "tests/schema/minimal_config.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class EnvironmentSettingsTest : public QObject {
    Q_OBJECT

    static QStringList problems_with(const std::vector<std::string>& assignments) {
        QStringList found;
        for (const Problem& problem : resolve_config(minimal_config(assignments)).problems)
            found << QString::fromStdString(problem.key + ": " + problem.message);
        return found;
    }

private slots:
    void each_wrong_combination_has_one_problem_data() {
        QTest::addColumn<QStringList>("assignments");
        QTest::addColumn<QString>("start");
        const auto row = [](const QStringList& assignments, const char* start) {
            QTest::newRow(qPrintable(assignments.join(' '))) << assignments << start;
        };
        const QString file = "environment.file=/e.py";
        const QString tool = R"(environment.tools=["add"])";
        row({"environment={}"}, "environment.file: The environment has no tools.");
        row({file}, "environment.file: Nothing in this file is chosen.");
        row({tool}, "environment.file: There is no file in which to find environment.tools.");
        row({"environment.agent=A"},
            "environment.file: There is no file in which to find environment.agent.");
        for (const QString& other :
             {tool, QString("environment.factory=F"), QString("environment.python_tool=true")})
            row({file, "environment.agent=A", other},
                "environment.agent: An agent answers every turn itself");
        row({file, R"(environment.tools=["a", "a"])"}, R"(environment.tools: "a" is listed twice.)");
        row({file, R"(environment.tools=["python"])", "environment.python_tool=true"},
            "environment.tools: The built-in");
        row({file, tool, "environment.max_turns=1"},
            "environment.max_turns: A call in the last turn is not run");
        row({file, tool, "generation.second_pass.template={response}?"},
            "generation.second_pass: An episode");
        row({file, tool,
             R"(eval.sets.s={"data": "/s.txt", "generation": {"second_pass": {"template": "{response}"}}})"},
            "eval.sets.s.generation.second_pass: An episode");
        row({file, tool, "rewards.0.type=environment"}, "rewards[0].type: This reward comes from");
        row({file, tool, "rewards=[]"}, "rewards: The run needs a list");
        row({file, "environment.agent=A", "data.train=null"}, "data.train: This setting is missing");
        row({file, tool, "rewards=[]", "algorithm.name=sft"}, "environment: sft does not use this setting");
    }

    void each_wrong_combination_has_one_problem() {
        QFETCH(const QStringList, assignments);
        QFETCH(const QString, start);
        std::vector<std::string> changes;
        for (const QString& assignment : assignments) changes.push_back(assignment.toStdString());
        const QStringList found = problems_with(changes);
        QVERIFY2(found.size() == 1 && found.front().startsWith(start), qPrintable(found.join('\n')));
    }

    void a_factory_needs_neither_data_nor_rewards() {
        const ResolvedConfig resolved = resolve_config(Json::parse(
            R"({"policy": {"model": "a/b"}, "environment": {"file": "/e.py", "factory": "F"}, "batch": {"prompts": 3}})"));
        QVERIFY(resolved.problems.empty());
        QCOMPARE(resolve_config(resolved.document).document.dump(), resolved.document.dump());
        QCOMPARE(typed_config(resolved.document).data.train.blank_rows, 3);
    }

    void the_file_is_found_beside_the_configuration_and_travels_with_its_imports() {
        const QTemporaryDir temporary;
        const fs::path folder = temporary.path().toStdString();
        write_file_atomically(folder / "world.py", "import rules\n");
        for (const char* name : {"rules.py", "python"}) write_file_atomically(folder / name, "");
        write_file_atomically(folder / "job.yaml", "environment: {file: world.py, interpreter: ./python}");
        Json document = load_config(folder / "job.yaml");
        const std::vector<ConfigPath> paths = config_paths(document);
        QCOMPARE(paths.size(), 2U);
        QVERIFY(files_to_copy(paths[0]) == std::vector({folder / "world.py", folder / "rules.py"}));
        QVERIFY(paths[0].transfer == ConfigPath::Transfer::Copied);
        QVERIFY(paths[1].transfer == ConfigPath::Transfer::NotCopied);
    }

    void the_python_tool_needs_no_file() {
        QCOMPARE(problems_with({"environment.python_tool=true"}), QStringList());
    }
};

REINS_TEST_SUITE(EnvironmentSettingsTest)
#include "environment_settings_test.moc"
