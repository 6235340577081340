// Held-out reward against KL: what each nat of drift from the starting model has bought.
#pragma once

#include "ui/curves/plot_card.h"

namespace reins::ui {

class FrontierCard : public PlotCard {
    Q_OBJECT

public:
    explicit FrontierCard(app::CurveView& view);

    // Whether any of the runs has both figures.
    static bool applies_to(const app::CurveView& view);
    app::CsvWriter csv() const override;

private:
    void show_values();

    QLabel* figures_;
};

}  // namespace reins::ui
