// Comparing, reporting on, explaining and exporting a run on another host: the real window, ssh and sshd.
#include <QFileDialog>

#include "app/widgets/formatting.h"
#include "schema/hosts/hosts.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/home/run_table_driver.h"
#include "tests/ui/hosts/remote_calls.h"
#include "tests/ui/inspect/inspect_driver.h"

using namespace reins;
using namespace reins::test;

class RemoteExperimentTest : public QObject {
    Q_OBJECT

    std::optional<PrivateHome> home_;
    std::optional<LoopbackHost> host_;

    RunFolder far() const { return RunFolder(host_->data() / "runs" / "far"); }

    static bool open_far(DrivenWindow& window) {
        if (!QTest::qWaitFor([&] { return table_column(window, "@name").contains("far"); }, kTimeoutMs) ||
            !click_table_row(window, "far"))
            return false;
        QTest::keyClick(window.visible("run table"), Qt::Key_Return);
        return window.run() != nullptr && !window.run()->host().is_local();
    }

private slots:
    void initTestCase() {
        home_.emplace();
        host_.emplace();
        save_host({"box", program_path("reins")});
        const app::BackendReply trained =
            call_reins("box", {"train", "spike", "--set", "steps=2", "--out", app::qt(far().root())});
        QVERIFY2(trained.status == 0, qPrintable(trained.errors));
    }

    void cleanupTestCase() {
        host_.reset();
        home_.reset();
    }

    void the_table_compares_it_with_a_local_run_and_reports_on_both() {
        const WrittenRun near("near-by");
        near.append(Stream::Metrics, to_line({{"step", 2}, {"reward/mean", 1}, {"eval/reward/mean", 77}}));
        DrivenWindow window(kHomeScreen);
        AWAIT_EQUAL(
            cells_of(window.visible<QTableView>("Compared runs")),
            "far|" + app::format_number(in_file(far(), "eval/reward/mean").back()) + "|2\nnear-by|77|2");

        const QString file = home_->path("both.html");
        QVERIFY(window.click("report runs"));
        auto* name = window.findChild<QFileDialog*>()->findChild<QLineEdit*>("fileNameEdit");
        name->setText(file);
        QTest::keyClick(name, Qt::Key_Return);
        AWAIT(window.shows_text("The report is ready"));
        const QString page = app::qt(read_file(file.toStdString()));
        QVERIFY(page.contains(">far<") && page.contains("near-by"));
    }

    void a_step_is_explained_there() {
        DrivenWindow window(kHomeScreen);
        QVERIFY(open_far(window) && inspect(window, "Ctrl+D", "Explain a step"));
        AWAIT(window.shows_text("Replays steps 1 to 2 from the starting model"));
        QVERIFY(window.click("explain"));
        AWAIT(window.shows_text("the replay matches the record"));
    }

    void export_brings_the_model_to_this_machine() {
        DrivenWindow window(kHomeScreen);
        QVERIFY(open_far(window));
        auto* action = window.findChild<QAction*>("export model");
        AWAIT(action->isEnabled());
        action->trigger();
        AWAIT(window.visible("export dialog"));
        const QString folder = home_->path("model");
        QVERIFY(window.click("confirm") && window.type("download folder", folder) &&
                window.click("confirm download"));
        AWAIT(window.shows_text("Downloaded and verified"));
        for (const char* file : {"/config.json", "/model.safetensors", "/tokenizer.json"})
            QVERIFY2(QFile::exists(folder + file), file);
    }
};

REINS_TEST_SUITE(RemoteExperimentTest)
#include "remote_experiment_test.moc"
