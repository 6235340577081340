// A strip that shows an error, a warning or a success message. Hidden while the message is empty.
#pragma once

#include <QFrame>

class QLabel;
class QPushButton;

namespace reins::ui {

class StateBadge;

class Banner : public QFrame {
    Q_OBJECT

public:
    enum class Level { Error, Warning, Done };

    // A non-empty `action` adds a button with that text.
    explicit Banner(const QString& action = {});
    static Banner* dismissable();

    void show_message(const QString& text, Level level = Level::Error);
    QString text() const;
    void set_action_visible(bool visible);

signals:
    void action_triggered();

private:
    StateBadge* badge_;
    QLabel* text_;
};

}  // namespace reins::ui
