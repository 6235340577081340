// A strip that says what went wrong, or what was done. It is hidden while it has nothing to say.
#pragma once

#include <QFrame>

class QLabel;
class QPushButton;

namespace reins::ui {

class MarkLabel;

class Banner : public QFrame {
    Q_OBJECT

public:
    enum class Level { Error, Warning, Done };

    // With an `action`, a button of that name.
    explicit Banner(const QString& action = {});
    static Banner* dismissable();

    void say(const QString& text, Level level = Level::Error);
    QString text() const;
    void offer_action(bool offered);

signals:
    void action_chosen();

private:
    MarkLabel* mark_;
    QLabel* text_;
};

}  // namespace reins::ui
