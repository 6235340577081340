// The window, driven on its Samples tab.
#pragma once

#include <QAction>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QTableView>
#include <algorithm>

#include "tests/app/private_home.h"
#include "tests/ui/driven_window.h"
#include "ui/widgets/banner.h"

namespace reins::test {

struct SamplesTab : DrivenWindow {
    [[nodiscard]] bool shows(const QString& count) {
        return QTest::qWaitFor(
            [&] {
                if (visible("sample count") == nullptr) press(Qt::Key_2);
                const auto* label = visible<QLabel>("sample count");
                return label != nullptr && label->text() == count && !run()->samples().is_searching();
            },
            kTimeoutMs);
    }

    QTableView* table() const { return visible<QTableView>("Samples"); }

    QString response(int row) const {
        return run()->samples().index(row, app::SampleTable::Response).data().toString();
    }

    QString responses() const {
        QStringList all;
        for (int row = 0; row < run()->samples().rowCount(); ++row) all << response(row);
        return all.join(' ');
    }

    void click_row(int row, Qt::KeyboardModifiers keys = {}) const {
        const QRect cell = table()->visualRect(run()->samples().index(row, app::SampleTable::Response));
        QTest::mouseClick(table()->viewport(), Qt::LeftButton, keys, cell.center());
    }

    [[nodiscard]] bool pick(const QString& button, const QString& entry) const {
        QMenu* menu = visible<QPushButton>(button)->menu();
        menu->popup({});
        const QList<QAction*> actions = menu->actions();
        const auto found = std::ranges::find(actions, entry, &QAction::text);
        if (found == actions.end()) return false;
        menu->setActiveAction(*found);
        QTest::keyClick(menu, Qt::Key_Return);
        return true;
    }

    // Returns the banner's message.
    QString export_to(const QString& entry, const QString& file) const {
        if (!pick("export samples", entry)) return "no such entry";
        auto* dialog = visible<QFileDialog>({});
        dialog->findChild<QLineEdit*>("fileNameEdit")->setText(file);
        QTest::keyClick(dialog->findChild<QLineEdit*>("fileNameEdit"), Qt::Key_Return);
        const bool ended = QTest::qWaitFor([&] { return visible("exported") != nullptr; }, kTimeoutMs);
        return ended ? visible<ui::Banner>("exported")->text() : "it did not end";
    }
};

}  // namespace reins::test
