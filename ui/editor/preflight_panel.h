// Beside the form: whether the run can start, its memory, and its batch in words.
#pragma once

#include <QScrollArea>

class QLabel;
class QVBoxLayout;

namespace reins {
struct Problem;
namespace app {
class ConfigDraft;
class Preflight;
}  // namespace app
}  // namespace reins

namespace reins::ui {

class MarkLabel;
class SettingsForm;

class PreflightPanel : public QScrollArea {
    Q_OBJECT

public:
    PreflightPanel(app::ConfigDraft& draft, const app::Preflight& preflight, SettingsForm& form);

private:
    void show_result();
    void show_batch();
    QWidget* make_entry(const Problem& problem);

    app::ConfigDraft& draft_;
    const app::Preflight& preflight_;
    SettingsForm& form_;
    MarkLabel* verdict_;
    QVBoxLayout* problems_;
    QLabel* memory_;
    QLabel* memory_note_;
    QLabel* batch_;
};

}  // namespace reins::ui
