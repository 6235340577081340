#include "ui/editor/tool_picker.h"

#include <QCheckBox>
#include <QStyle>
#include <algorithm>

#include "app/editor/config_draft.h"
#include "app/editor/tool_choices.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

ToolPicker::ToolPicker(app::ConfigDraft& draft)
    : choices_(new app::ToolChoices(draft, this)),
      summary_(make_paragraph({}, "note")),
      refresh_(make_button("Refresh", "quiet")),
      rows_(make_column(nullptr, {}, 8)) {
    summary_->setObjectName("tool summary");
    refresh_->setObjectName("refresh tools");
    refresh_->setToolTip("Read the file again");
    QHBoxLayout* heading = make_row();
    heading->addWidget(summary_, 1);
    heading->addWidget(refresh_, 0, Qt::AlignTop);
    QVBoxLayout* column = make_column(this, {0, 2, 0, 0}, 4);
    column->addLayout(heading);
    column->addLayout(rows_);
    connect(refresh_, &QPushButton::clicked, choices_, &app::ToolChoices::refresh);
    connect(refresh_, &QPushButton::clicked, &draft, &app::ConfigDraft::recheck);
    connect(choices_, &app::ToolChoices::changed, this, &ToolPicker::show_choices);
    connect(&draft, &app::ConfigDraft::changed, this, &ToolPicker::check_chosen);
    hide();
}

void ToolPicker::note_problems(const std::vector<Problem>& problems) {
    const auto found = std::ranges::find(problems, "environment.file", &Problem::key);
    file_problem_ = found != problems.end() ? app::qt(found->message) : QString();
    show_summary();
}

void ToolPicker::show_summary() {
    const QString& failure = choices_->failure();
    const bool shows_failure =
        !failure.isEmpty() && (file_problem_.isEmpty() || !failure.contains(file_problem_));
    summary_->setText(choices_->is_reading() ? QString("Reading the file…")
                      : shows_failure        ? app::abbreviated(failure)
                      : !failure.isEmpty()   ? QString("Its tools cannot be listed.")
                      : choices_->choices().empty()
                          ? QString("The file has no public function, and no class with reset().")
                          : QString("Tick what the policy may use."));
    set_style_property(summary_, "role", shows_failure ? "error" : "note");
}

void ToolPicker::show_choices() {
    show_summary();
    clear_layout(rows_);
    boxes_.clear();
    for (const app::ToolChoice& choice : choices_->choices()) rows_->addLayout(make_choice_row(choice));
    chain_tab_order(rows_, refresh_);
    check_chosen();
    setVisible(choices_->has_file());
}

QLayout* ToolPicker::make_choice_row(const app::ToolChoice& choice) {
    auto* box = new QCheckBox(app::one_line(app::qt(choice.name) + choice.signature).replace('&', "&&"));
    box->setObjectName("tool " + app::qt(choice.name));
    box->setAccessibleDescription(choice.description);
    box->setMinimumWidth(1);
    boxes_ << box;
    connect(box, &QCheckBox::clicked, this, [this, choice](bool on) { choices_->choose(choice, on); });
    QVBoxLayout* row = make_column(nullptr, {}, 1);
    row->addWidget(box);
    if (choice.description.isEmpty()) return row;
    QLabel* description = make_paragraph(app::abbreviated(choice.description), "note");
    box->ensurePolished();
    description->setIndent(box->style()->pixelMetric(QStyle::PM_IndicatorWidth, nullptr, box) +
                           box->style()->pixelMetric(QStyle::PM_CheckBoxLabelSpacing, nullptr, box));
    row->addWidget(description);
    return row;
}

void ToolPicker::check_chosen() {
    for (qsizetype i = 0; i < boxes_.size(); ++i)
        boxes_[i]->setChecked(choices_->is_chosen(choices_->choices()[i]));
}

}  // namespace reins::ui
