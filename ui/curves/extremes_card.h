// The best and the worst sample of the step at the cursor. Each is a button that opens it.
#pragma once

#include <QFrame>
#include <QTimer>
#include <array>

#include "app/run/run_records.h"
#include "app/samples/live_query.h"

class QLabel;
class QPushButton;

namespace reins::ui {

class TextLine;

class ExtremesCard : public QFrame {
    Q_OBJECT

public:
    explicit ExtremesCard(app::SampleService& service);

    void show_step(int step);

signals:
    void samples_wanted();
    // `place` is the sample's Sample::place.
    void sample_wanted(int step, int64_t place);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Extreme {
        std::optional<app::Sample> sample;
        std::optional<app::Sample> partner;
    };
    using Extremes = std::array<Extreme, 2>;  // the best, the worst
    struct Row {
        QPushButton* button;
        QLabel* figure;
        TextLine* text;
    };

    static Extremes to_extremes(const Json& reply);
    Row make_extreme_row(size_t side);
    void show_extremes();

    app::SampleService& service_;
    app::StandingQuestion question_;
    QLabel* title_;
    std::array<Row, 2> rows_;
    int step_ = 0;
    int asked_step_ = 0;
    std::optional<Extremes> extremes_;  // empty while the answer is awaited
    QTimer overdue_;
};

}  // namespace reins::ui
