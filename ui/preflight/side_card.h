// A card in the preflight panel: a title with a value or a button at its right, above a body layout.
#pragma once

#include <QFrame>

class QHBoxLayout;
class QLabel;
class QVBoxLayout;

namespace reins::ui {

class SideCard : public QFrame {
public:
    explicit SideCard(const QString& title);

    void set_title(const QString& title);
    void set_value(const QString& value);
    void add_to_heading(QWidget* widget);

    QVBoxLayout* body() const { return body_; }
    void clear();
    QLabel* add_note(const QString& text, const char* role = "note");
    // Adds a row with a name and a right-aligned value.
    QHBoxLayout* add_value_row(const QString& name, const QString& value);

private:
    QLabel* title_;
    QLabel* value_;
    QHBoxLayout* heading_;
    QVBoxLayout* body_;
};

}  // namespace reins::ui
