#include <QApplication>

#include "tests/app/private_home.h"
#include "tests/app/suites.h"
#include "ui/theme/theme.h"

std::unique_ptr<QObject> alerts_suite();
std::unique_ptr<QObject> curves_page_suite();
std::unique_ptr<QObject> editor_suite();
std::unique_ptr<QObject> form_suite();
std::unique_ptr<QObject> inspect_suite();
std::unique_ptr<QObject> live_run_suite();
std::unique_ptr<QObject> run_list_suite();
std::unique_ptr<QObject> run_view_suite();
std::unique_ptr<QObject> search_suite();

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    {
        const reins::test::PrivateHome home;
        reins::ui::Theme::instance();
    }
    return reins::test::run_suites(
        {form_suite(), editor_suite(), run_view_suite(), live_run_suite(), run_list_suite(), search_suite(),
         curves_page_suite(), alerts_suite(), inspect_suite()},
        argc, argv);
}
