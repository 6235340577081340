#include "ui/explain/explain_window.h"

#include <QProgressBar>
#include <QShortcut>
#include <QSpinBox>

#include "app/explain/step_explainer.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/explain/explanation_view.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {

ExplainWindow::ExplainWindow(app::AttachedRun& run, int step, QWidget* owner)
    : InspectWindow("Explain a step", "Which samples caused the update, and what it taught the model.",
                    owner),
      explainer_(new app::StepExplainer(run.host(), run.folder(), this)),
      step_(new QSpinBox),
      start_(make_button("Explain", "primary")),
      progress_(new QProgressBar),
      mismatch_(new Banner),
      view_(new ExplanationView),
      results_(new NoticeStack(view_)) {
    step_->setObjectName("explained step");
    step_->setAccessibleName("Step");
    step_->setButtonSymbols(QAbstractSpinBox::NoButtons);
    step_->setFixedWidth(84);
    // The range only grows: a rewind of the run must not move the chosen step.
    step_->setRange(1, std::max(1, step));
    const auto follow_run = [this, &run] {
        step_->setMaximum(std::max(step_->maximum(), run.history().last_step().value_or(1)));
    };
    follow_run();
    step_->setValue(step);
    start_->setObjectName("explain");
    start_->setToolTip("Enter");
    start_->setMinimumWidth(92);
    progress_->setTextVisible(false);
    progress_->setAccessibleName("Replayed steps");
    QHBoxLayout* controls = make_row();
    controls->addWidget(make_label("Step"));
    controls->addWidget(step_);
    controls->addWidget(start_);
    controls->addWidget(progress_, 1);
    controls->addStretch();
    column()->addLayout(controls);
    column()->addWidget(mismatch_);
    column()->addWidget(results_, 1);

    auto* shortcut = new QShortcut(this);
    shortcut->setKeys({QKeySequence("Ctrl+Return"), QKeySequence("Ctrl+Enter")});
    connect(shortcut, &QShortcut::activated, start_, &QPushButton::click);
    auto* enter = new QShortcut(step_);
    enter->setKeys({QKeySequence(Qt::Key_Return), QKeySequence(Qt::Key_Enter)});
    enter->setContext(Qt::WidgetWithChildrenShortcut);
    connect(enter, &QShortcut::activated, this, [this] {
        if (explainer_->state() != app::StepExplainer::State::Replaying) start_->click();
    });
    connect(&run, &app::AttachedRun::records_added, this, follow_run);
    connect(step_, &QSpinBox::valueChanged, explainer_, &app::StepExplainer::plan);
    connect(start_, &QPushButton::clicked, this, [this] {
        step_->interpretText();  // an emptied field shows its step again
        explainer_->state() == app::StepExplainer::State::Replaying ? explainer_->cancel()
                                                                    : explainer_->start();
    });
    connect(explainer_, &app::StepExplainer::changed, this, &ExplainWindow::show_state);
    connect(view_, &ExplanationView::samples_requested, this,
            [this] { emit samples_requested(explainer_->current_plan().step); });
    connect(view_, &ExplanationView::fork_without_requested, this, [this](const QList<qint64>& rows) {
        emit fork_without_requested(rows, explainer_->current_plan().step);
    });
    explainer_->plan(step_->value());
    present(step_);
}

void ExplainWindow::show_state() {
    using enum app::StepExplainer::State;
    const app::StepExplainer::State state = explainer_->state();
    const ExplainPlan& plan = explainer_->current_plan();
    start_->setText(state == Replaying ? "Cancel" : "Explain");
    start_->setEnabled(state == Ready || state == Replaying || state == Failed);
    start_->setVisible(state != Explained);
    progress_->setVisible(state == Replaying);
    progress_->setRange(0, plan.steps);
    progress_->setValue(explainer_->replayed_steps());
    mismatch_->show_message(state == Explained ? app::qt(explainer_->explanation()->check.text) : QString(),
                            Banner::Level::Warning);
    const QString step = QString::number(plan.step);
    switch (state) {
        case Planning:
            return results_->show_notice("Planning the replay…", {});
        case Refused:
            return results_->show_notice("Step " + step + " cannot be explained", explainer_->error());
        case Ready:
            return results_->show_notice(
                "Press Explain to replay step " + step,
                app::describe_plan(plan) + "\nIt calls no reward, and does not change the run.");
        case Replaying:
            return plan.kept ? results_->show_notice("Reading the earlier result…", {})
                             : results_->show_notice("Replaying…", app::describe_plan(plan));
        case Failed:
            return results_->show_notice("The replay failed", explainer_->error());
        case Explained:
            results_->show_content();
            view_->show_explanation(explainer_->explanation());
            // A kept result may appear after the first digit of another step.
            if (!plan.kept || !step_->hasFocus()) view_->setFocus();
    }
}

}  // namespace reins::ui
