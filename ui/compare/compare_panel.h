// Compares runs or groups of runs: a metric's mean and band over seeds, and eval reward against KL.
#pragma once

#include <QWidget>
#include <vector>

#include "app/compare/run_group.h"

namespace reins::ui {

class ComparePanel : public QWidget {
    Q_OBJECT

public:
    explicit ComparePanel(QWidget* parent = nullptr);

    // Runs that are already shown are not read again, so call this whenever the selection may have changed.
    // With no groups, the panel follows no run and says how to choose some.
    void show_groups(std::vector<app::RunGroup> groups);
};

}  // namespace reins::ui
