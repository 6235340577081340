// Paths in a configuration that the form saves.

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class SavedPathsTest : public QObject {
    Q_OBJECT

private slots:
    void paths_become_absolute_but_programs_templates_and_a_judges_model_do_not() {
        const PrivateHome home;
        const std::string file = home.path("saved.json").toStdString();
        Json document = Json::parse(R"({"data": {"chat": {"template": "{{ a }}/b\n"}}, "rewards": [
            {"type": "python", "file": "r.py", "interpreter": "env/bin/python", "arguments": {"file": "f"}},
            {"type": "python", "interpreter": "python3"}, {"type": "adapter", "path": "./adapter"},
            {"type": "judge", "model": "./served"}]})");
        save_config(document, file);
        document["rewards"][0]["file"] = (fs::current_path() / "r.py").string();
        document["rewards"][0]["interpreter"] = (fs::current_path() / "env/bin/python").string();
        document["rewards"][2]["path"] = (fs::current_path() / "adapter").string();
        QCOMPARE(qt(load_config(file).dump()), qt(document.dump()));
    }

    void a_typed_relative_path_is_saved_absolute() {
        const PrivateHome home;
        const std::string file = home.path("saved.json").toStdString();
        save_config({{"data", {{"train", "prompts.txt"}}}}, file);
        QCOMPARE(qt(load_config(file)["data"]["train"]), qt(fs::current_path() / "prompts.txt"));
    }

    void a_hub_dataset_is_not_made_a_path() {
        const PrivateHome home;
        const std::string file = home.path("saved.json").toStdString();
        const QString name = "hf://datasets/owner/name@v1/train.parquet";
        save_config({{"data", {{"train", *field_value(*find_setting("data.train"), name)}}}}, file);
        QCOMPARE(qt(read_json_file(file)["data"]["train"]), name);
    }
};

REINS_TEST_SUITE(SavedPathsTest)
#include "saved_paths_test.moc"
