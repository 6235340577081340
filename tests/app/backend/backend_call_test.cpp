// Calls from the window to `reins`.

#include "app/backend/backend_call.h"
#include "schema/messages/socket_messages.h"
#include "tests/app/private_home.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;
using namespace reins::test;

class BackendCallTest : public QObject {
    Q_OBJECT

private slots:
    void a_start_completes_after_its_caller_is_destroyed() {
        const PrivateHome home;
        bool replied = false;
        {
            QObject caller;
            new BackendCall(&caller, {"train", "offline", "--set", "steps=1", "--detach"},
                            [&](const BackendReply&) { replied = true; });
        }
        QTRY_VERIFY_WITH_TIMEOUT(
            !list_runs().empty() && list_runs().front().status.state == RunState::Finished, kTimeoutMs);
        QVERIFY(!replied);
    }
};

REINS_TEST_SUITE(BackendCallTest)
#include "backend_call_test.moc"
