// The first start: the presets as cards.
#pragma once

#include <QWidget>

namespace reins {
struct Preset;
}

namespace reins::ui {

class FirstStart : public QWidget {
    Q_OBJECT

public:
    FirstStart();

signals:
    void start_wanted(const QString& preset);
    void edit_wanted(const QString& preset);
    void form_wanted();

private:
    QWidget* make_card(const Preset& preset);
};

}  // namespace reins::ui
