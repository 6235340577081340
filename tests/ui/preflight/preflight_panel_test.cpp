// The panel beside the form: estimates, the reward probe and dry runs.

#include "app/preflight/preflight.h"
#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"

using namespace reins;
using namespace reins::test;

class PreflightPanelTest : public QObject {
    Q_OBJECT

private slots:
    void the_panel_shows_the_batch_the_rows_and_a_way_to_need_less_memory() {
        const PrivateHome home;
        // The tiny model has a token for each byte.
        const std::string rows = write_in(home, "rows.txt", "ab\ncd\nef\n" + std::string(60, 'g') + "\n");
        EditorWindow window({"data.train=" + rows, "data.template=Q: {prompt}", "data.max_prompt_tokens=20",
                             "batch.samples_per_prompt=6", "batch.mini=12", "batch.micro=3",
                             "devices.ranks=2"});
        AWAIT(window.is_ready());
        QStringList batch;
        for (const char* name : {"per step", "per rank", "per update", "accumulation"})
            batch << window.label(QString("batch ") + name);
        QCOMPARE(batch.join(' '), "24 12 12 × 2");
        AWAIT(window.visible("disk") && window.shows_text("KV cache"));
        window.press(Qt::Key_2);
        AWAIT(window.box("Row 2") == "Q: cd");
        AWAIT(window.badge_text("rows left out") == "1 row will be dropped (25%)");

        window.press(Qt::Key_1);
        const auto needed = [&] {
            const auto& memory = window.findChild<app::Preflight*>()->report().memory;
            return memory ? memory->per_rank_bytes : 0;
        };
        const int64_t small = needed();
        window.editor().draft().apply({{"batch.prompts", 512},
                                       {"batch.mini", 3072},
                                       {"batch.micro", 2048},
                                       {"generation.max_new_tokens", 200}});
        AWAIT(window.badge_text("verdict") != "checking…" && needed() > small);
        const int64_t before = needed();
        AWAIT(window.visible("ways to fit"));
        QVERIFY(window.visible("fit 0") || window.click("ways to fit"));
        // Until the card has grown, its buttons are too flat to hit.
        AWAIT(window.visible("fit 0") && window.visible("fit 0")->height() > 10 &&
              window.visible("fit 0")->width() > 10);
        QVERIFY(window.click("fit 0"));
        AWAIT(needed() > 0 && needed() < before);
    }

    void the_users_code_runs_only_when_asked_and_the_probe_shows_each_reward() {
        const PrivateHome home;
        const std::string ran = home.path("ran").toStdString();
        const std::string code =
            write_in(home, "vowels.py",
                     "open('" + ran +
                         "', 'w').close()\n"
                         "def vowels(completions, **rest):\n"
                         "    return [float(text.count('e')) for text in completions]\n");
        const std::string rows = write_in(home, "sums.jsonl", "{\"prompt\": \"3+4=\", \"answer\": \"7\"}\n");
        const Json rewards = {{{"type", "math"}, {"weight", 2}},
                              {{"type", "python"}, {"file", code}, {"workers", 1}}};
        EditorWindow window({"data.train=" + rows, "rewards=" + rewards.dump()});
        AWAIT(window.is_ready());
        QVERIFY(!fs::exists(ran));
        QVERIFY(window.click("check in full"));
        AWAIT(window.is_ready());
        QVERIFY(fs::exists(ran));

        window.press(Qt::Key_3);
        AWAIT(window.box("probe prompt") == "3+4=");
        QVERIFY(window.type("probe response", "seven: \\boxed{7}"));
        AWAIT(window.label("probed math") == "1 × 2" && window.label("probed python") == "3");
        QVERIFY(window.type("probe response", "\\boxed{8}"));
        EditorWindow::press_in(window.visible("probe response"), Qt::Key_Return);
        AWAIT(window.label("probed math") == "0 × 2" && window.label("probed python") == "1");
        QVERIFY(window.type("probe columns", "{}"));
        AWAIT(window.shows_text("Not scored"));
        QVERIFY(known_runs().empty());
    }

    void a_dry_run_reports_its_step_and_leaves_no_run() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.click("dry run") && !window.click("dry run"));
        AWAIT(window.shows_text("One step") || window.shows_text("failed"));
        QVERIFY(window.shows_text("projected") && window.shows_text("Peak memory") &&
                !window.shows_text("changed since"));
        QVERIFY(window.type("steps", "2") && window.shows_text("changed since"));
        QVERIFY(known_runs().empty());
    }
};

REINS_TEST_SUITE(PreflightPanelTest)
#include "preflight_panel_test.moc"
