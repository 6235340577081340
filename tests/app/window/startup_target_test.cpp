// What the window opens at startup.

#include "app/window/startup_target.h"
#include "base/problem.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class StartupTargetTest : public QObject {
    Q_OBJECT

private slots:
    void with_no_argument_the_home_screen_opens_even_if_a_run_is_live() {
        const PrivateHome home;
        const WrittenRun live("live", RunState::Running);
        QCOMPARE(choose_startup_target({}, false).screen, StartupTarget::Screen::Home);
    }

    void starting_again_attaches_to_the_live_run_of_that_name() {
        const PrivateHome home;
        WrittenRun run("offline", RunState::Running);
        QCOMPARE(choose_startup_target("offline", true).target, run.path());
        run.publish(RunState::Finished);
        QCOMPARE(choose_startup_target("offline", true).screen, StartupTarget::Screen::Launch);
    }

    void a_bare_name_is_a_preset_first_and_a_run_second() {
        const PrivateHome home;
        const WrittenRun same("offline");
        const WrittenRun other("offline-2");
        QCOMPARE(choose_startup_target("offline", false).screen, StartupTarget::Screen::Form);
        QCOMPARE(choose_startup_target(same.path(), false).screen, StartupTarget::Screen::Run);
        QCOMPARE(choose_startup_target("offline-2", false).target, other.path());
        QVERIFY_THROWS_EXCEPTION(InputError, choose_startup_target("ofline", false));
    }
};

REINS_TEST_SUITE(StartupTargetTest)
#include "startup_target_test.moc"
