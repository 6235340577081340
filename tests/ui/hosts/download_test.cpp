// Downloading from a host: the real dialog, `reins`, ssh and sshd.
#include <QLineEdit>
#include <QProgressBar>

#include "app/run/attached_run.h"
#include "schema/hosts/hosts.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/hosts/loopback_host.h"
#include "ui/hosts/download_dialog.h"

using namespace reins;
using namespace reins::test;

class DownloadTest : public QObject {
    Q_OBJECT

    static constexpr uintmax_t kLogBytes = 200'000'000;

    // The host can reach every file of this machine. The log has no blocks on disk.
    struct DownloadScene {
        DownloadScene() {
            save_host({"box", program_path("reins")});
            far.add_step(1, 2);
            write_file_atomically(far.folder.rank_log(0), "first");
            fs::resize_file(far.folder.rank_log(0), kLogBytes);
        }

        // Returns in the middle of the log.
        bool begin(DrivenWindow& window) const {
            ui::download_run(&window, {{"box"}, far.path()});
            const auto is_copying = [&] {
                const auto* bar = window.visible<QProgressBar>("download progress");
                return bar != nullptr && bar->maximum() > 0 && bar->value() > 0;
            };
            return window.type("download folder", QString::fromStdString(out)) &&
                   window.click("confirm download") && QTest::qWaitFor(is_copying, kTimeoutMs);
        }

        PrivateHome home;
        LoopbackHost host;
        WrittenRun far{"far"};
        fs::path out = home.path("here/copy").toStdString();
    };

private slots:
    void a_run_arrives_over_a_link_that_drops_and_then_opens() {
        DownloadScene scene;
        DrivenWindow window(kHomeScreen);
        QVERIFY(scene.begin(window));
        scene.host.drop_connections();
        AWAIT(window.shows_text("Reconnecting"));
        QVERIFY(!fs::exists(scene.out));
        scene.host.reconnect();
        AWAIT(window.shows_text("Downloaded and verified 200 MB"));
        QCOMPARE(fs::file_size(RunFolder(scene.out).rank_log(0)), kLogBytes);
        QVERIFY(window.click("confirm download"));
        AWAIT(window.run() != nullptr &&
              window.run()->history().series("reward/mean").values == QList<double>{2});
        QCOMPARE(window.run()->folder().toStdString(), fs::canonical(scene.out).string());
    }

    void cancelling_leaves_nothing() {
        DownloadScene scene;
        DrivenWindow window(kHomeScreen);
        QVERIFY(scene.begin(window));
        scene.host.drop_connections();
        QVERIFY(!fs::is_empty(scene.out.parent_path()) && window.click("cancel download"));
        AWAIT(window.visible("download dialog") == nullptr);
        QVERIFY(fs::is_empty(scene.out.parent_path()));
    }
};

REINS_TEST_SUITE(DownloadTest)
#include "download_test.moc"
