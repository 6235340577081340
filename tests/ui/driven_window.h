// The real window, used as a person uses it: by keys and clicks on widgets that can be seen.
#pragma once

#include <QAbstractButton>
#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTableView>
#include <QTest>

#include "app/run/attached_run.h"
#include "tests/app/private_home.h"
#include "ui/widgets/state_badge.h"
#include "ui/window/main_window.h"

#define AWAIT(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, reins::test::kTimeoutMs)
#define AWAIT_EQUAL(actual, expected) QTRY_COMPARE_WITH_TIMEOUT(actual, expected, reins::test::kTimeoutMs)

namespace reins::test {

// Keys are looked up among the active window's shortcuts. QTest::qWaitForWindowActive() would not tell a
// dialog from its parent.
[[nodiscard]] inline bool activate(QWidget* window) {
    window->activateWindow();
    return QTest::qWaitFor([window] { return QApplication::activeWindow() == window; }, kTimeoutMs);
}

// The folder of the newest live run, or else of the newest run. Empty if there is no run.
inline QString newest_run() {
    const std::vector<app::ListedRun> runs = app::list_runs();
    const auto live =
        std::ranges::find_if(runs, [](const app::ListedRun& run) { return !has_ended(run.status.state); });
    return live != runs.end() ? live->folder : runs.empty() ? QString() : runs.front().folder;
}

// The target of a window that is started without one, and so shows the home screen.
inline const QString kHomeScreen;

class DrivenWindow : public ui::MainWindow {
public:
    explicit DrivenWindow(const QString& target = newest_run(), bool start = false) {
        open(target, start);
        resize(1280, 720);
        show();
        activateWindow();
        if (!QTest::qWaitForWindowActive(this, 60000))
            QTest::qFail("The window did not open.", __FILE__, __LINE__);
    }

    // Null unless the widget is visible.
    template <typename Widget = QWidget>
    Widget* visible(const QString& name) const {
        for (Widget* widget : findChildren<Widget*>(name)) {
            if (widget->isVisible()) return widget;
        }
        return nullptr;
    }

    bool shows_text(const QString& part) const {
        return std::ranges::any_of(findChildren<QLabel*>(), [&](const QLabel* label) {
            return label->isVisible() && label->text().contains(part);
        });
    }

    QString badge_text(const QString& name) const {
        const auto* label = visible<ui::StateBadge>(name);
        return label != nullptr ? label->badge().text : QString();
    }

    // These actions return false if no such widget is visible and enabled.
    [[nodiscard]] bool click(const QString& name) const {
        auto* button = visible<QAbstractButton>(name);
        if (button == nullptr || !button->isEnabled()) return false;
        QTest::mouseClick(button, Qt::LeftButton, {}, {8, button->height() / 2});
        return true;
    }

    // Clicks once, as soon as the button is enabled. The QTRY macros would click several times.
    [[nodiscard]] bool click_soon(const QString& name) const {
        bool clicked = false;
        return QTest::qWaitFor([&] { return clicked = clicked || click(name); }, kTimeoutMs);
    }

    // QTableView::selectRow() would toggle it, since Qt treats Ctrl as held after press().
    [[nodiscard]] bool select_sample(int row) const {
        const auto* table = visible<QTableView>("Samples");
        if (table == nullptr) return false;
        table->selectionModel()->setCurrentIndex(
            table->model()->index(row, 0), QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
        return true;
    }

    [[nodiscard]] bool type(const QString& name, const QString& text) const {
        QWidget* editor = visible<QLineEdit>(name);
        if (editor == nullptr) editor = visible<QPlainTextEdit>(name);
        if (editor == nullptr) return false;
        QTest::keyClick(editor, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClick(editor, Qt::Key_Delete);
        for (const QChar c : text) QTest::keyClick(editor, c == '\n' ? '\r' : c.toLatin1());
        return true;
    }

    [[nodiscard]] bool choose(const QString& name, const QString& text) const {
        auto* choice = visible<QComboBox>(name);
        if (choice == nullptr) return false;
        QTest::keyClick(choice, Qt::Key_Home);
        // An editable combo box may have no current item, and gives Home to its text.
        for (int i = choice->currentIndex(); i < choice->findText(text); ++i)
            QTest::keyClick(choice, Qt::Key_Down);
        return choice->currentText() == text;
    }

    void press(Qt::Key key) { QTest::keyClick(this, key, Qt::ControlModifier); }
};

}  // namespace reins::test
