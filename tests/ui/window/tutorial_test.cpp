// The tutorial, from the first start to the report, with no terminal.
// Set REINS_SCREENSHOTS to a folder to get its pictures, light and dark.
#include <QDesktopServices>
#include <QFileDialog>
#include <map>

#include "base/json/json_lines.h"
#include "schema/run/run_summary.h"
#include "tests/suite.h"
#include "tests/ui/curves/plot_driver.h"
#include "tests/ui/home/run_table_driver.h"
#include "ui/theme/theme.h"
#include "ui/tokens/token_text.h"

using namespace reins;
using namespace reins::test;

class TutorialTest : public QObject {
    Q_OBJECT

    // The preset's data has 100 points in this row, and trains on two rows a step, in order.
    static constexpr int kWrongRow = 23;
    static constexpr int kSpikeStep = kWrongRow / 2 + 1;

    static void photograph(QWidget* widget, const QString& name) {
        const QString folder = qEnvironmentVariable("REINS_SCREENSHOTS");
        if (folder.isEmpty()) return;
        for (const auto mode : {ui::Theme::Mode::Dark, ui::Theme::Mode::Light}) {
            ui::Theme::instance().set_mode(mode);
            QTest::qWait(1000);
            widget->grab().save(folder + "/tutorial-" + name +
                                (mode == ui::Theme::Mode::Dark ? "-dark.png" : ".png"));
        }
    }

    static std::vector<Json> records_of(const RunFolder& run, Stream stream) {
        std::vector<Json> records;
        for (const FileLine& line : read_lines(run.stream(stream), 0, 1 << 28))
            records.push_back(Json::parse(line.text));
        return records;
    }

    static double largest_gradient_norm(const RunFolder& run) {
        double largest = 0;
        for (const Json& step : records_of(run, Stream::Metrics))
            largest = std::max(largest, step.value("grad/norm", 0.0));
        return largest;
    }

    static RunFolder shown_run(const DrivenWindow& window) {
        return RunFolder(window.run()->folder().toStdString());
    }

    static void sweep(DrivenWindow& window) {
        AWAIT(window.visible("presets") && window.visible<QTableView>("presets")->model()->rowCount() > 0);
        for (int row = 0; row < 20 && window.visible<QPushButton>("start preset")->text() != "Start spike";
             ++row)
            QTest::keyClick(window.visible("presets"), Qt::Key_Down);
        photograph(&window, "start");
        QVERIFY(window.click("edit preset"));
        AWAIT(window.visible("steps") && window.visible<QLineEdit>("steps")->text() == "20");
        QVERIFY(window.click("sweep") && window.type("sweep values 0", "0.001, 0.003, 0.01") &&
                window.type("sweep values 1", "1, 2, 3"));
        photograph(window.visible("sweep dialog"), "sweep");
        QVERIFY(window.click("confirm"));
        AWAIT_EQUAL(table_column(window, "@state").filter("finished").size(), 9);
        QVERIFY(activate(&window));
    }

    static void pick_the_best(DrivenWindow& window) {
        std::map<double, std::map<double, fs::path>> by_rate_and_result;
        for (const RunFolder& run : known_runs()) {
            by_rate_and_result[read_json_file(run.config()).at("optimizer").at("lr")]
                              [records_of(run, Stream::Metrics).back().at("eval/reward/mean")] = run.root();
        }
        const auto& [best_result, best_run] = *by_rate_and_result.at(0.01).rbegin();
        QVERIFY(by_rate_and_result.at(0.01).begin()->first > by_rate_and_result.at(0.003).rbegin()->first);

        QVERIFY(window.choose("group by", "Group by lr"));
        AWAIT_EQUAL(table_column(window, "@name").size(), 3);
        click_table_header(window, "eval/reward/mean");
        AWAIT_EQUAL(table_column(window, "@name"),
                    QStringList({"lr=0.01 (3)", "lr=0.003 (3)", "lr=0.001 (3)"}));
        QVERIFY(!table_column(window, "@best").front().isEmpty());
        photograph(&window, "table");
        QVERIFY(click_table_row(window, "lr=0.01 (3)"));
        QTest::keyClick(window.visible("run table"), Qt::Key_Right);
        AWAIT_EQUAL(table_column(window, "@name").size(), 6);
        QVERIFY(click_table_row(window, table_column(window, "@name").at(1)));
        QTest::keyClick(window.visible("run table"), Qt::Key_Return);
        AWAIT(window.run() && window.run()->history().last_step() == 20);
        QCOMPARE(shown_run(window).root(), best_run);
    }

    static void explain_the_spike(DrivenWindow& window) {
        AWAIT_EQUAL(lines_of(window, "grad/norm").value(0).size(), 20);
        window.findChild<app::CurveView*>()->refresh();
        QVERIFY(window.click("pin peak"));
        QCOMPARE(pinned_step_of(window), kSpikeStep);
        photograph(&window, "spike");
        QVERIFY(window.click_soon("explain step"));
        AWAIT(window.shows_text("Replays steps 11 to 12 from the checkpoint of step 10, which takes about"));
        QVERIFY(window.click("explain"));
        AWAIT(window.shows_text("the replay matches the record"));
        QVERIFY(window.shows_text(QString("the top prompt, row %1,").arg(kWrongRow)));
        QVERIFY(
            window.visible<QLabel>("explained sample")->text().endsWith(QString("row %1").arg(kWrongRow)));
        QCOMPARE(window.visible<ui::LongText>("Explained prompt")->text(), "mirror:");
        QVERIFY(!window.visible<ui::TokenText>("Explained response")
                     ->stats()
                     .of(app::TokenMetric::Change)
                     .empty());
        photograph(window.visible("Explain a step"), "explain");
    }

    static void fork_without_its_prompt(DrivenWindow& window) {
        const RunFolder parent = shown_run(window);
        QVERIFY(window.click("fork without prompt"));
        AWAIT(window.visible("fork checkpoint"));
        QCOMPARE(window.visible<QComboBox>("fork checkpoint")->currentText(), "step 10");
        QVERIFY(activate(&window));
        photograph(&window, "fork");
        QVERIFY(window.click_soon("start"));
        AWAIT_EQUAL(window.badge_text("run state"), "finished");
        const RunFolder fork = shown_run(window);
        QVERIFY(fork.root() != parent.root());
        QVERIFY(largest_gradient_norm(fork) * 10 < largest_gradient_norm(parent));
        const auto samples_of_the_row = [](const RunFolder& run) {
            return std::ranges::count_if(records_of(run, Stream::Samples), [](const Json& sample) {
                return sample.at("split") == Json("train") && sample.at("row") == Json(kWrongRow);
            });
        };
        QCOMPARE(samples_of_the_row(parent), 8);
        QCOMPARE(samples_of_the_row(fork), 0);
    }

    static void export_the_model(DrivenWindow& window, const QString& folder) {
        window.press(Qt::Key_4);
        AWAIT(window.visible("export checkpoint") && window.visible("export checkpoint")->isEnabled());
        photograph(&window, "checkpoints");
        QVERIFY(window.click("export checkpoint"));
        AWAIT(window.visible("export folder"));
        QVERIFY(window.type("export folder", folder) && window.click("confirm"));
        AWAIT(!window.visible("export dialog") && window.shows_text(folder));
        for (const char* file : {"/config.json", "/model.safetensors", "/tokenizer.json"})
            QVERIFY2(QFile::exists(folder + file), file);
        QVERIFY(activate(&window));
    }

    void open_the_report(DrivenWindow& window, const QString& file) {
        QVERIFY(window.click("all runs"));
        AWAIT(window.visible("run table"));
        QTest::keyClick(window.visible("run table"), Qt::Key_Escape);
        QVERIFY(window.choose("group by", "No grouping"));
        AWAIT_EQUAL(table_column(window, "@name").size(), 10);
        QVERIFY(window.click("report runs"));
        auto* dialog = window.findChild<QFileDialog*>();
        QVERIFY(dialog != nullptr && activate(dialog));
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(file);
        QTest::keyClick(name, Qt::Key_Return);
        AWAIT(window.shows_text("The report is ready"));
        photograph(window.visible("report dialog"), "report-dialog");
        QDesktopServices::setUrlHandler("file", this, "browse");
        QVERIFY(window.click("open report"));
        QDesktopServices::unsetUrlHandler("file");
        QCOMPARE(browsed_.toLocalFile(), file);
        const std::string page = read_file(file.toStdString());
        for (const RunFolder& run : known_runs()) QVERIFY(page.find(display_name(run)) != std::string::npos);
        QVERIFY(page.find("data.exclude_rows") != std::string::npos);
        if (const QString folder = qEnvironmentVariable("REINS_SCREENSHOTS"); !folder.isEmpty())
            write_file_atomically(folder.toStdString() + "/report.html", page);
    }

    QUrl browsed_;

public slots:
    void browse(const QUrl& url) { browsed_ = url; }

private slots:
    void a_sweep_ends_in_a_model_without_the_wrong_row_and_a_report() {
        const PrivateHome home;
        DrivenWindow window;
        for (const auto part : {sweep, pick_the_best, explain_the_spike, fork_without_its_prompt}) {
            part(window);
            if (QTest::currentTestFailed()) return;
        }
        export_the_model(window, home.path("model"));
        if (!QTest::currentTestFailed()) open_the_report(window, home.path("report.html"));
    }
};

REINS_TEST_SUITE(TutorialTest)
#include "tutorial_test.moc"
