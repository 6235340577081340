// The welcome screen, with a card for each preset.
#pragma once

#include <QWidget>

namespace reins {
struct Preset;
}

namespace reins::ui {

class WelcomePage : public QWidget {
    Q_OBJECT

public:
    WelcomePage();

signals:
    void start_requested(const QString& preset);
    void edit_requested(const QString& preset);
    void form_requested();

private:
    QWidget* make_card(const Preset& preset);
};

}  // namespace reins::ui
