// Exporting the curves.
#include <QFileDialog>
#include <QImage>
#include <QLineEdit>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/curves/plot_driver.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/curves_page.h"
#include "ui/widgets/banner.h"
#include "ui/window/run_sidebar.h"

using namespace reins;
using namespace reins::test;

class PlotExportTest : public QObject {
    Q_OBJECT

    // Fills in the open dialog, and returns the page's message.
    static QString export_to(DrivenWindow& window, const QString& file) {
        auto* banner = window.findChild<ui::CurvesPage*>()->findChild<ui::Banner*>("exported");
        banner->show_message({});
        auto* dialog = window.findChild<QFileDialog*>();
        if (dialog == nullptr || !activate(dialog)) return "no dialog";
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(file);
        QTest::keyClick(name, Qt::Key_Return);
        const bool done = QTest::qWaitFor(
            [&] { return banner->isVisible() && window.findChild<QFileDialog*>() == nullptr; }, kTimeoutMs);
        window.activateWindow();
        return done ? banner->text() : "no answer";
    }

private slots:
    void the_curves_export_as_csv_png_and_pdf() {
        const PrivateHome home;
        const WrittenRun written("=sums");
        for (const char* line : {R"({"step": 0, "eval/reward/mean": 0.25})",
                                 R"({"step": 1, "reward/mean": 0.1, "loss/total": "nan"})",
                                 R"({"step": 2, "reward/mean": 1e-7, "loss/total": 3})"})
            written.append(Stream::Metrics, std::string(line) + '\n');
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 2), kTimeoutMs);
        const auto content = [&](const char* name) {
            return QByteArray::fromStdString(read_file(home.path(name).toStdString()));
        };
        QVERIFY(window.click("export curves"));
        QCOMPARE(export_to(window, home.path("all.csv")), "Wrote " + home.path("all.csv") + '.');
        QCOMPARE(content("all.csv"),
                 "\"run\",\"step\",\"reward/mean\",\"eval/reward/mean\",\"loss/total\"\n"
                 "\"'=sums\",0,,0.25,\n\"'=sums\",1,0.1,,nan\n\"'=sums\",2,1e-07,,3\n");
        QVERIFY(window.click("export curves"));
        QVERIFY(export_to(window, home.path("all.pdf")).startsWith("Wrote"));
        QVERIFY(content("all.pdf").startsWith("%PDF") && content("all.pdf").trimmed().endsWith("%%EOF"));

        press_on(window, "reward/mean", Qt::Key_E);
        QCOMPARE(export_to(window, home.path("one")), "Wrote " + home.path("one.png") + '.');
        const QImage picture(home.path("one.png"));
        int on_the_line = 0;
        for (int x = 0; x < picture.width(); x += 4) {
            for (int y = picture.height() / 3; y < picture.height(); ++y)
                on_the_line += picture.pixel(x, y) == ui::colors().accent.rgb();
        }
        QVERIFY(on_the_line > 50);
        QVERIFY(window.click("export curves"));
        QVERIFY(export_to(window, home.path("all.txt")).endsWith("must end in .png, .pdf or .csv."));
    }

    void an_export_outlasts_leaving_its_run() {
        const PrivateHome home;
        const WrittenRun written("left");
        write_steps(written, 2, [](int step) { return Json{{"loss/total", step}, {"grad/norm", 1}}; });
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(
            window.visible("grad/norm") && window.findChild<ui::PlotCard*>("distribution")->canvas().fetch(),
            kTimeoutMs);
        QVERIFY(window.click("export curves"));
        // With no turn of the event loop in between.
        emit window.findChild<QFileDialog*>()->fileSelected(home.path("left.png"));
        emit window.findChild<ui::RunSidebar*>()->new_run_requested();
        QVERIFY(window.run() == nullptr);
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("Wrote " + home.path("left.png") + '.'), kTimeoutMs);
        QVERIFY(!QImage(home.path("left.png")).isNull());
    }
};

REINS_TEST_SUITE(PlotExportTest)
#include "plot_export_test.moc"
