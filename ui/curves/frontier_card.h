// Plots eval reward against KL: the reward gained for each nat of drift from the starting model.
#pragma once

#include "ui/curves/plot_card.h"

namespace reins::ui {

class FrontierCard : public PlotCard {
    Q_OBJECT

public:
    explicit FrontierCard(app::CurveView& view);

    // Whether any of the runs has both metrics.
    static bool applies_to(const app::CurveView& view);
    app::CsvWriter csv() const override;

private:
    void show_values();

    QLabel* values_;
};

}  // namespace reins::ui
