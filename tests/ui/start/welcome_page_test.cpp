// The first start.

#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"

using namespace reins;
using namespace reins::test;

class WelcomePageTest : public QObject {
    Q_OBJECT

private slots:
    void the_first_start_offers_the_presets() {
        const PrivateHome home;
        const DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("start offline") && window.visible("start sentiment"),
                                 kTimeoutMs);
    }
};

REINS_TEST_SUITE(WelcomePageTest)
#include "welcome_page_test.moc"
