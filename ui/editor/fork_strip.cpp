#include "ui/editor/fork_strip.h"

#include <algorithm>

#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"

namespace reins::ui {

ForkStrip::ForkStrip()
    : steps_(new ComboBox), continuation_(make_paragraph({})), excluded_(make_paragraph({}, "strong")) {
    setProperty("role", "card");
    steps_->setObjectName("fork checkpoint");
    steps_->setAccessibleName("Checkpoint to start from");
    steps_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    QPushButton* from_scratch = make_button("Start from the beginning instead", "quiet");
    from_scratch->setObjectName("no fork");
    QHBoxLayout* row = make_row();
    row->addWidget(make_label("Starts from the checkpoint of", "strong"));
    row->addWidget(steps_);
    row->addWidget(continuation_, 1);
    row->addWidget(from_scratch);
    QVBoxLayout* column = make_column(this, {12, 8, 8, 8}, 4);
    column->addLayout(row);
    column->addWidget(excluded_);
    column->addWidget(
        make_paragraph("The fork keeps that step's weights, optimizer and history, so the settings that "
                       "shape them are disabled.",
                       "note"));
    excluded_->setObjectName("fork excluded rows");
    excluded_->hide();
    hide();

    connect(from_scratch, &QPushButton::clicked, this, &ForkStrip::from_scratch_requested);
    connect(steps_, &QComboBox::activated, this, [this](int index) {
        const int step = plan_.checkpoints.at(index);
        plan_.step = step;  // set now, since the user may press Start before the reply arrives
        app::request_fork_plan(
            this, plan_.parent, plan_.parent_name, step + 1,
            [this, step](app::ForkPlan plan) {
                plan.without = plan_.without;
                plan.weights = plan_.weights;
                if (plan_.step == step && plan_.parent == plan.parent) emit plan_changed(plan);
            },
            [this](const app::BackendReply& reply) { emit refused(app::why_no_fork_plan(reply)); });
    });
}

void ForkStrip::show_excluded_rows(const Json& rows) {
    constexpr size_t max_listed = 12;
    const size_t count = rows.is_array() ? rows.size() : 0;
    QStringList listed;
    for (size_t i = 0; i < std::min(count, max_listed); ++i) listed << app::qt(rows[i].dump());
    if (count > max_listed) listed << "…";
    excluded_->setText(QString("Skips %1 of the training data: %2")
                           .arg(app::counted(static_cast<int64_t>(count), "row"), listed.join(", ")));
    excluded_->setVisible(count > 0);
}

void ForkStrip::show_plan(const app::ForkPlan& plan) {
    plan_ = plan;
    steps_->clear();
    for (const int step : plan.checkpoints) steps_->addItem(QString("step %1").arg(step), step);
    steps_->setCurrentIndex(steps_->findData(plan.step));
    const int steps = plan.config.value("steps", 0);
    continuation_->setText(plan.step < steps ? QString("and trains from step %1 on.").arg(plan.step + 1)
                                             : QString("which ended the run. Raise Steps to train further."));
}

}  // namespace reins::ui
