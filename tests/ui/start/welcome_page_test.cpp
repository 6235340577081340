// The first start.
#include <QTextBrowser>

#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"

using namespace reins;
using namespace reins::test;

class WelcomePageTest : public QObject {
    Q_OBJECT

private slots:
    void it_shows_the_hardware_and_the_downloads_that_are_still_needed() {
        const PrivateHome home;
        const fs::path cached =
            home.path("HF_HUB_CACHE/models--distilbert--distilgpt2/snapshots/a").toStdString();
        fs::create_directories(cached);
        write_file_atomically(cached / "config.json", R"({"model_type": "gpt2"})");
        write_file_atomically(cached / "model.safetensors", std::string("\2\0\0\0\0\0\0\0{}", 10));
        const DrivenWindow window;
        AWAIT(window.shows_text("CPU core") && window.visible("start preset"));
        auto* table = window.visible<QTableView>("presets");
        const auto download = [model = table->model()](const char* preset) {
            const QModelIndex name =
                model->match(model->index(0, 1), Qt::DisplayRole, preset, 1, Qt::MatchExactly).value(0);
            return name.siblingAtColumn(3).data().toString();
        };
        AWAIT_EQUAL(download("dpo"), "cached");
        QCOMPARE(download("sentiment"), "270 MB");
        QCOMPARE(download("offline"), "none");

        QTest::keyClick(table, Qt::Key_Down);
        QCOMPARE(window.visible<QPushButton>("start preset")->text(), "Start offline");
        QVERIFY(window.click("edit preset"));
        AWAIT_EQUAL(window.visible<QLineEdit>("policy.model")->text(), "builtin:tiny");
    }

    void my_own_model_and_data_take_a_short_form() {
        const PrivateHome home;
        const DrivenWindow window;
        QVERIFY(window.click_soon("own run"));
        for (const char* field : {"algorithm.name", "policy.model", "data.train", "rewards[0].type"})
            QVERIFY2(window.visible(field), field);
        QVERIFY(!window.visible("optimizer.lr") && !window.visible("advanced Data"));
        QVERIFY(window.type("search settings", "learning rate") && window.visible("optimizer.lr"));
        QVERIFY(window.type("search settings", "") && !window.visible("optimizer.lr"));
        QVERIFY(window.click("all settings") && window.visible("optimizer.lr"));
    }

    void help_opens_the_tutorial_and_follows_links() {
        const PrivateHome home;
        const DrivenWindow window;
        QVERIFY(window.click_soon("help"));
        const auto* pages = window.visible<QComboBox>("manual pages");
        AWAIT(pages->currentData().toString().endsWith("start/tutorial.md"));
        auto* text = window.visible<QTextBrowser>("manual text");
        emit text->anchorClicked(QUrl("../reference/models.md#lora"));
        QVERIFY(text->toPlainText().startsWith("Models"));
    }
};

REINS_TEST_SUITE(WelcomePageTest)
#include "welcome_page_test.moc"
