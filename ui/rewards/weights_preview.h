// Shows how other reward weights would reorder a run's recorded groups: counts, and example groups.
#pragma once

#include <QTimer>
#include <QWidget>
#include <array>
#include <vector>

#include "app/rewards/group_table.h"
#include "app/samples/sample_service.h"

class QComboBox;
class QLabel;

namespace reins::ui {

class BoundsField;
class GroupView;
class NoticeStack;

class WeightsPreview : public QWidget {
public:
    explicit WeightsPreview(app::SampleService& service);

    // `weights` maps the key of each weight that differs from the run's to its new value.
    void show_weights(const Json& weights);
    void show_invalid_weight();

private:
    struct Result;
    struct Stat {
        QLabel* value = nullptr;
        QLabel* caption = nullptr;
    };

    void cancel();
    void request();
    void show_result(Result result);

    app::SampleService& service_;
    Json weights_;
    app::SampleService::RequestId request_id_ = 0;
    QTimer debounce_timer_;
    BoundsField* steps_;
    QWidget* content_;
    NoticeStack* notice_;
    std::array<Stat, 4> stats_;
    QLabel* remarks_;
    QComboBox* example_;
    GroupView* group_;
    NoticeStack* group_notice_;
    std::vector<app::GroupTable> examples_;
};

}  // namespace reins::ui
