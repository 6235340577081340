// The functions, environments and agents in environment.file, each with a check box.
#pragma once

#include <QWidget>
#include <vector>

#include "base/problem.h"

class QCheckBox;
class QLabel;
class QPushButton;
class QVBoxLayout;

namespace reins::app {
class ConfigDraft;
class ToolChoices;
struct ToolChoice;
}  // namespace reins::app

namespace reins::ui {

class ToolPicker : public QWidget {
    Q_OBJECT

public:
    explicit ToolPicker(app::ConfigDraft& draft);

    // So as not to repeat an error that the file's field shows.
    void note_problems(const std::vector<Problem>& problems);

private:
    void show_summary();
    void show_choices();
    QLayout* make_choice_row(const app::ToolChoice& choice);
    void check_chosen();

    app::ToolChoices* choices_;
    QString file_problem_;
    QLabel* summary_;
    QPushButton* refresh_;
    QVBoxLayout* rows_;
    QList<QCheckBox*> boxes_;
};

}  // namespace reins::ui
