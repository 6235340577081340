#include <QApplication>

#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "ui/theme/theme.h"

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    {
        const reins::test::PrivateHome home;
        reins::ui::Theme::instance();
    }
    return reins::test::run_suites();
}
