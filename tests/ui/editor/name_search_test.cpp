// Searching the form by TRL's and verl's names.
#include <QApplication>
#include <QLineEdit>

#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"

using namespace reins;
using namespace reins::test;

class NameSearchTest : public QObject {
    Q_OBJECT

private slots:
    void the_exact_name_comes_first_and_its_field_can_be_edited() {
        const PrivateHome home;
        const EditorWindow window({"algorithm.name=grpo"});
        QVERIFY(window.type("search settings", "beta") && window.shows_text("TRL's beta is KL coefficient"));
        const auto top = [&](const char* name) { return window.visible(name)->mapTo(&window, QPoint()).y(); };
        AWAIT(top("algorithm.kl.coef") < top("optimizer.beta1"));
        QTest::keyClick(window.visible("search settings"), Qt::Key_Return);
        QCOMPARE(QApplication::focusWidget(), window.visible("algorithm.kl.coef"));
        QVERIFY(window.type("algorithm.kl.coef", "-1") && window.visible("algorithm.kl.coef problem"));
        QVERIFY(window.type("algorithm.kl.coef", "0.04") && window.type("search settings", ""));
        QVERIFY(!window.visible("name matches"));
        QCOMPARE(window.visible<QLineEdit>("algorithm.kl.coef")->text(), "0.04");
    }

    void a_setting_of_another_algorithm_says_so_and_offers_to_switch() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.type("search settings", "loss_type") &&
                window.shows_text("It applies to grpo, not to ppo."));
        QVERIFY(!window.visible("algorithm.mean") && !window.shows_text("No setting matches"));
        QVERIFY(window.click("switch to grpo") && window.visible("algorithm.mean"));
        QVERIFY(window.shows_text("dr_grpo is constant") && !window.shows_text("It applies to"));
    }
};

REINS_TEST_SUITE(NameSearchTest)
#include "name_search_test.moc"
