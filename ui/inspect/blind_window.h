// Blind A/B comparison: two responses to one prompt, with their sources hidden.
#pragma once

#include <array>

#include "app/inspect/labeling_session.h"
#include "ui/inspect/inspect_window.h"

class QLabel;
class QLayout;
class QLineEdit;
class QPushButton;

namespace reins::ui {

class Banner;
class LongText;
class NoticeStack;
class ResponsePane;

class BlindWindow : public InspectWindow {
public:
    static void open(app::AttachedRun& run, QWidget* owner);

private:
    BlindWindow(app::AttachedRun& run, QWidget* owner);
    QLayout* make_top_row();
    QWidget* make_texts();
    QWidget* make_result();
    QLayout* make_verdict_row();
    QPushButton* make_key_button(const QString& name, const QString& text, const QString& keys,
                                 const std::function<void()>& callback);
    void use_file();
    void use_source();
    void toggle_result();
    void show_state();
    void show_result(bool is_final);

    app::AttachedRun& run_;
    app::LabelingSession session_;
    QString file_in_use_;
    QComboBox* source_;
    QLineEdit* file_;
    Banner* banner_;
    LongText* prompt_;
    std::array<ResponsePane*, 2> panes_;
    NoticeStack* notice_;
    QList<QPushButton*> verdict_buttons_;
    QPushButton* undo_ = nullptr;
    QPushButton* result_button_ = nullptr;
    QLabel* count_;
    QLabel* result_title_;
    QLabel* result_rate_;
    QLabel* result_interval_;
    QLabel* result_details_;
    QWidget* result_;
    bool result_requested_ = false;
};

}  // namespace reins::ui
