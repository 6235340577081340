// Plots the fraction of each step's samples that match the search. Selecting a bar filters by its steps.
#pragma once

#include <QFrame>
#include <vector>

#include "app/samples/live_query.h"
#include "app/samples/sample_search.h"

namespace reins::ui {

class MatchRatePlot : public QFrame {
    Q_OBJECT

public:
    struct Bar {
        int step = 0;  // the first step that the bar covers
        int64_t matching = 0;
        int64_t samples = 0;
    };

    explicit MatchRatePlot(app::SampleService& service);

    // Plots the entire run, and highlights the filter's step range.
    void show_filter(const app::SampleFilter& filter);
    const std::vector<Bar>& bars() const { return counts_.bars; }
    // The bar's column, at the plot's full height.
    QRectF bar_area(const Bar& bar) const;

signals:
    // Unbounded `steps` means all steps.
    void steps_selected(const reins::app::Bounds& steps);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Counts {
        std::vector<Bar> bars;
        int width = 1;  // in steps
    };

    static Counts to_counts(const index::MatchRateReply& reply);
    QRectF plot_area() const;
    app::Bounds steps_of(const Bar& bar) const;
    const Bar* bar_nearest(double x) const;
    const Bar* selected_bar() const;
    QString heading() const;
    QString empty_text() const;

    app::LiveQuery query_;
    Json requested_filter_;
    app::Bounds steps_;
    Counts counts_;
    bool has_reply_ = false;
    std::optional<double> pointer_x_;
};

}  // namespace reins::ui
