// Saves and restores the window's geometry, splitter sizes, current tab and table columns.
#pragma once

#include <QObject>
#include <QVariantMap>

class QWidget;

namespace reins::ui {

class WindowLayout : public QObject {
public:
    // Restores the window's saved geometry, if there is one.
    explicit WindowLayout(QWidget* window);

    // Restores the sizes of each splitter under `root`, and records later changes.
    void track_splitters(QWidget* root);
    int tab() const { return values_.value("tab").toInt(); }
    void set_tab(int tab) { values_["tab"] = tab; }
    QVariantMap columns() const { return values_.value("columns").toMap(); }
    void set_columns(const QVariantMap& choices) { values_["columns"] = choices; }
    void save();

private:
    QWidget* window_;
    QString file_;
    QVariantMap values_;
};

}  // namespace reins::ui
