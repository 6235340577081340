// The check that runs while the form is edited.

#include "app/preflight/preflight.h"
#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class PreflightTest : public QObject {
    Q_OBJECT

private slots:
    void the_check_estimates_memory_and_finds_a_missing_file() {
        const PrivateHome home;
        ConfigDraft draft;
        draft.replace(load_config("offline"));
        const Preflight preflight(draft, nullptr);
        QTRY_VERIFY_WITH_TIMEOUT(preflight.state() != Preflight::State::Checking, kTimeoutMs);
        QCOMPARE(preflight.state(), Preflight::State::Passed);
        QVERIFY(preflight.report().memory && preflight.report().memory->per_rank_bytes > 0);

        draft.set("data.train", Json(home.path("absent.txt").toStdString()));
        QTRY_VERIFY_WITH_TIMEOUT(preflight.state() != Preflight::State::Checking, kTimeoutMs);
        QCOMPARE(preflight.state(), Preflight::State::Refused);
        QCOMPARE(qt(preflight.problems().at(0).key), "data.train");
    }
};

REINS_TEST_SUITE(PreflightTest)
#include "preflight_test.moc"
