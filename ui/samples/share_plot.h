// The share of each step's samples that a search finds. Choosing a bar asks for its steps.
#pragma once

#include <QFrame>
#include <vector>

#include "app/samples/live_query.h"
#include "app/samples/sample_search.h"

namespace reins::ui {

class SharePlot : public QFrame {
    Q_OBJECT

public:
    struct Bar {
        int step = 0;  // the first of its steps
        int64_t matching = 0;
        int64_t samples = 0;
    };

    explicit SharePlot(app::SampleService& service);

    // It plots the whole run, and marks the filter's steps.
    void show_filter(const app::SampleFilter& filter);
    const std::vector<Bar>& bars() const { return shares_.bars; }
    // The full height over that bar.
    QRectF bar_area(const Bar& bar) const;

signals:
    // Open for all steps.
    void steps_chosen(const reins::app::Bounds& steps);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Shares {
        std::vector<Bar> bars;
        int width = 1;  // in steps
    };

    static Shares to_shares(const Json& reply);
    QRectF plot_area() const;
    app::Bounds steps_of(const Bar& bar) const;
    const Bar* bar_nearest(double x) const;
    const Bar* chosen_bar() const;
    QString heading() const;
    QString emptiness() const;

    app::StandingQuestion question_;
    Json asked_;
    app::Bounds steps_;
    Shares shares_;
    bool answered_ = false;
    std::optional<double> pointer_x_;
};

}  // namespace reins::ui
