// What the window remembers of its layout: its geometry, its splitters and the run's tab.
#pragma once

#include <QObject>
#include <QVariantMap>

class QWidget;

namespace reins::ui {

class WindowLayout : public QObject {
public:
    // Gives the window its remembered geometry, if it has one.
    explicit WindowLayout(QWidget* window);

    // Each splitter under `root` gets the sizes to which the user last dragged it.
    void keep_splitters(QWidget* root);
    int tab() const { return values_.value("tab").toInt(); }
    void set_tab(int tab) { values_["tab"] = tab; }
    void save();

private:
    QWidget* window_;
    QString file_;
    QVariantMap values_;
};

}  // namespace reins::ui
