// Blind A/B: two responses to one prompt, with nothing that tells where they come from.
#pragma once

#include <array>

#include "app/inspect/judging.h"
#include "ui/inspect/inspect_window.h"

class QLabel;
class QLayout;
class QLineEdit;
class QPushButton;

namespace reins::ui {

class Banner;
class LongText;
class NoticeOr;
class ResponsePane;

class BlindWindow : public InspectWindow {
public:
    static void open(app::AttachedRun& run, QWidget* owner);

private:
    BlindWindow(app::AttachedRun& run, QWidget* owner);
    QLayout* make_top_row();
    QWidget* make_texts();
    QLayout* make_verdict_row();
    QPushButton* make_key_button(const QString& name, const QString& text, const QString& keys,
                                 const std::function<void()>& act);
    void use_file();
    void use_source();
    void show_state();

    app::AttachedRun& run_;
    app::Judging judging_;
    QString file_in_use_;
    QComboBox* source_;
    QLineEdit* file_;
    Banner* banner_;
    LongText* prompt_;
    std::array<ResponsePane*, 2> panes_;
    NoticeOr* notice_;
    QList<QPushButton*> answers_;
    QPushButton* undo_ = nullptr;
    QLabel* count_;
};

}  // namespace reins::ui
