// A heat map of the samples' rewards by step. It shows what a mean hides, such as two modes or a thin tail.
#pragma once

#include "app/curves/distribution.h"
#include "ui/curves/plot_card.h"

namespace reins::ui {

class DistributionCard : public PlotCard {
    Q_OBJECT

public:
    explicit DistributionCard(app::CurveView& view);

    app::CsvWriter csv() const override;

private:
    const app::Distribution& distribution() const;
    void show_values();

    QLabel* values_;
};

}  // namespace reins::ui
