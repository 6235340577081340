// The best and the worst sample of the step at the cursor. Clicking either opens it.
#pragma once

#include <QFrame>
#include <QTimer>
#include <array>

#include "app/run/run_records.h"
#include "app/samples/live_query.h"

class QLabel;
class QPushButton;

namespace reins::ui {

class ElidedLabel;

class ExtremesCard : public QFrame {
    Q_OBJECT

public:
    explicit ExtremesCard(app::SampleService& service);

    void show_step(int step);

signals:
    void samples_requested();
    // `ordinal` is Sample::ordinal.
    void sample_requested(int step, int64_t ordinal);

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
        QLabel* value;
        ElidedLabel* text;
    };

    static Extremes to_extremes(const index::ExtremesReply& reply);
    Row make_extreme_row(size_t side);
    void show_extremes();

    app::SampleService& service_;
    app::LiveQuery query_;
    QLabel* title_;
    std::array<Row, 2> rows_;
    int step_ = 0;
    int requested_step_ = 0;
    std::optional<Extremes> extremes_;  // empty while waiting for the reply
    QTimer overdue_timer_;
};

}  // namespace reins::ui
