// The panel beside a sample's texts: its stats and columns, or the samples of its group, which can be opened.
#pragma once

#include <QWidget>

#include "app/samples/full_sample.h"

class QLabel;
class QStackedWidget;
class QTabBar;
class QTableView;

namespace reins::app {
class CellTable;
}

namespace reins::ui {

class SampleInfoView;

class SampleSidePanel : public QWidget {
    Q_OBJECT

public:
    SampleSidePanel();

    // Null clears the panel.
    void show_sample(const app::SharedSample& full);

signals:
    void sample_requested(const QString& id);

private:
    app::SharedSample full_;
    QTabBar* tabs_;
    QLabel* id_;
    SampleInfoView* info_;
    app::CellTable* members_;
    QTableView* group_;
    QStackedWidget* pages_;
    bool showing_ = false;
};

}  // namespace reins::ui
