// The model and GPU pickers.
#include <QCheckBox>
#include <QLineEdit>
#include <QMenu>

#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"
#include "ui/editor/device_picker.h"

using namespace reins;
using namespace reins::test;

class PickersTest : public QObject {
    Q_OBJECT

private slots:
    void a_model_picker_offers_the_cached_models_that_fit_its_field() {
        const PrivateHome home;
        for (const auto& [name, head] : {std::pair<QString, std::string>{"writer", "LMHeadModel"},
                                         {"critic", "ForSequenceClassification"}}) {
            const QString folder = "HF_HUB_CACHE/models--lab--" + name;
            const std::string commit(40, 'a');
            write_in(home, folder + "/refs/main", commit);
            const Json config = {{"model_type", "gpt2"}, {"architectures", {"GPT2" + head}},
                                 {"n_layer", 1},         {"n_head", 1},
                                 {"n_embd", 8},          {"n_positions", 16},
                                 {"vocab_size", 16}};
            write_in(home, folder + "/snapshots/" + app::qt(commit) + "/config.json", config.dump());
        }
        const EditorWindow window;
        const auto* menu = window.visible("policy.model runs")->findChild<QMenu*>();
        QVERIFY(window.click("policy.model runs"));
        AWAIT(menu->isVisible());
        QVERIFY(action_named(menu, "lab/writer") && !action_named(menu, "lab/critic"));
        action_named(menu, "lab/writer")->trigger();
        QCOMPARE(window.visible<QLineEdit>("policy.model")->text(), "lab/writer");
    }

    void the_gpu_picker_shows_free_memory_and_gives_each_checked_gpu_a_rank() {
        const PrivateHome home;
        const EditorWindow window;
        AWAIT(window.shows_text("CPU core"));
        window.findChild<ui::DevicePicker*>()->show_devices(
            {8, 0, {{0, "Stand-in", 2'000'000'000, 80'000'000'000}, {1, "Stand-in", {}, 80'000'000'000}}});
        AWAIT(window.shows_text("2.0 GB free of 80.0 GB") && window.shows_text("80.0 GB, use unknown"));
        QVERIFY(window.click("gpu 1") && window.click("gpu 0"));
        QCOMPARE(window.given("devices"), "{\"type\":\"cuda\",\"ranks\":2,\"threads\":1,\"ids\":[0,1]}");
        window.editor().draft().undo();
        QVERIFY(!window.visible<QCheckBox>("gpu 0")->isChecked() && window.click("gpu 1"));
        QCOMPARE(window.given("devices.type"), "\"cpu\"");
    }
};

REINS_TEST_SUITE(PickersTest)
#include "pickers_test.moc"
