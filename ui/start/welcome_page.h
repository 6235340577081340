// The first start: the hardware that was found, and three ways in.
#pragma once

#include <QWidget>

class QLabel;

namespace reins::ui {

class WelcomePage : public QWidget {
    Q_OBJECT

public:
    WelcomePage();

signals:
    void start_requested(const QString& preset);
    void edit_requested(const QString& preset);
    void form_requested();
    void import_requested();

protected:
    // Asks for the hardware, whose free memory changes.
    void showEvent(QShowEvent* event) override;

private:
    QWidget* make_way_in(const QString& title, const QString& text, const QString& action, const char* name,
                         void (WelcomePage::*requested)());
    QWidget* make_hardware_card();

    QLabel* gpus_;
    QLabel* hardware_;
};

}  // namespace reins::ui
