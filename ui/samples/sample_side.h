// Beside a sample's texts: its figures and columns, or its group's samples, any of which can be opened.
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

class SampleFacts;

class SampleSide : public QWidget {
    Q_OBJECT

public:
    SampleSide();

    // Null for none.
    void show_sample(const app::SharedSample& full);

signals:
    void sample_wanted(const QString& id);

private:
    app::SharedSample full_;
    QTabBar* tabs_;
    QLabel* id_;
    SampleFacts* facts_;
    app::CellTable* members_;
    QTableView* group_;
    QStackedWidget* pages_;
    bool showing_ = false;
};

}  // namespace reins::ui
