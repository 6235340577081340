// Exporting samples.
#include <QDir>

#include "app/samples/sample_export.h"
#include "base/json/json_lines.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/samples/samples_tab.h"

using namespace reins;
using namespace reins::test;

class SampleExportTest : public QObject {
    Q_OBJECT

private slots:
    void the_selected_rows_or_the_whole_search_are_exported() {
        const PrivateHome home;
        const WrittenRun written("exported", RunState::Running);
        for (const char* text : {"=1+1 x", "b x", "c x", "other"}) written.add_sample(1, text, 0);
        SamplesTab window;
        QVERIFY(window.shows("4 samples") && window.type("sample filter", " x") &&
                window.shows("3 of 4 samples"));
        const QString csv = home.path("all.csv");
        QCOMPARE(window.export_to("3 matching samples as CSV…", csv), "Exported 3 samples to " + csv);
        const QString sheet = QString::fromStdString(read_file(csv.toStdString()));
        QVERIFY2(sheet.count('\n') == 4 && sheet.contains("\"'=1+1 x\"") && !sheet.contains("other"),
                 qPrintable(sheet));

        window.click_row(0);
        window.click_row(2, Qt::ControlModifier);
        written.add_sample(2, "newer x", 0);
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("2 selected; updates paused"), kTimeoutMs);
        const QString lines = home.path("two.jsonl");
        QCOMPARE(window.export_to("2 selected samples as JSON Lines…", lines),
                 "Exported 2 samples to " + lines);
        QStringList responses;
        for (const FileLine& line : read_lines(lines.toStdString(), 0, 1 << 20))
            responses << QString::fromStdString(Json::parse(line.text).at("response"));
        QCOMPARE(responses, QStringList({"=1+1 x", "c x"}));

        // The run is deleted, so the export fails.
        fs::remove_all(written.folder.root());
        const QString lost = home.path("lost.csv");
        bool ended = false;
        connect(new app::SampleExport(
                    {.folder = written.path(), .search = window.run()->samples().shown(), .file = lost}),
                &app::SampleExport::ended, this,
                [&](const QString& failure) { ended = failure.contains("exported"); });
        QTRY_VERIFY_WITH_TIMEOUT(ended, kTimeoutMs);
        QCOMPARE(QDir(home.path({})).entryList({"lost*"}), QStringList());
    }
};

REINS_TEST_SUITE(SampleExportTest)
#include "sample_export_test.moc"
