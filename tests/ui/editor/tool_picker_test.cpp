// The Environment card, which lists what a Python file offers.
#include <QCheckBox>
#include <QLineEdit>

#include "schema/hosts/hosts.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"
#include "tests/ui/hosts/loopback_host.h"

using namespace reins;
using namespace reins::test;

class ToolPickerTest : public QObject {
    Q_OBJECT

    static constexpr const char* kSource = R"(
open(__file__ + ".ran", "w").close()

def add(a: int, b: int) -> int:
    """Adds <b>two</b> numbers."""

class Game:
    def reset(self, **row): ...
    def guess(self, number: int): ...

class AgentInstance:
    async def reset(self, states, **kwargs): ...
    async def step(self, states, **kwargs): ...
)";

private slots:
    void ticking_what_a_file_offers_fills_the_settings_and_runs_nothing() {
        const PrivateHome home;
        const std::string file = write_in(home, "world.py", kSource);
        const EditorWindow window;
        QVERIFY(window.click_soon("environment") && window.type("environment.file", app::qt(file)));
        QVERIFY(window.click_soon("tool add") && window.click("tool Game"));
        QVERIFY(window.shows_text("Adds <b>two</b> numbers.") && window.shows_text("Its tools: guess."));
        QCOMPARE(window.visible<QCheckBox>("tool add")->text(), "add(a: int, b: int)");
        QCOMPARE(window.given("environment.tools") + window.given("environment.factory"), R"(["add"]"Game")");
        QVERIFY(window.visible<QLineEdit>("data.train")->placeholderText().contains("reset()"));

        QVERIFY(window.click("tool AgentInstance"));
        QVERIFY(!window.visible<QCheckBox>("tool add")->isChecked() &&
                !window.visible<QCheckBox>("tool Game")->isChecked());
        AWAIT(window.is_ready());
        window.editor().draft().undo();
        QVERIFY(window.visible<QCheckBox>("tool add")->isChecked());
        QVERIFY(!fs::exists(file + ".ran"));
    }

    void a_file_that_is_fixed_here_is_listed_by_the_host() {
        const PrivateHome home;
        const LoopbackHost host;
        save_host({"box", program_path("reins")});
        const EditorWindow window({"environment.file=" + write_in(home, "world.py", "\ndef add(:\n")});
        window.editor().draft().set_host({"box"});
        AWAIT(window.label("tool summary").contains("line 2"));
        window.editor().draft().apply({{"environment.agent", "AgentInstance"}});
        AWAIT(window.label("environment.file problem").contains("line 2"));
        write_in(home, "world.py", kSource);
        QVERIFY(window.click("refresh tools") && window.click_soon("tool Game") &&
                window.click("tool AgentInstance"));
        AWAIT(window.is_ready());
        QVERIFY(fs::exists(host.data() / "copies"));
    }
};

REINS_TEST_SUITE(ToolPickerTest)
#include "tool_picker_test.moc"
