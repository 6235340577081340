// A card in the panel beside the form: a title, a figure or a button opposite it, and a body to fill.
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
    void set_figure(const QString& figure);
    void add_to_heading(QWidget* widget);

    QVBoxLayout* body() const { return body_; }
    void clear();
    QLabel* add_note(const QString& text, const char* role = "note");
    // A name with its value at the right.
    QHBoxLayout* add_fact(const QString& name, const QString& value);

private:
    QLabel* title_;
    QLabel* figure_;
    QHBoxLayout* heading_;
    QVBoxLayout* body_;
};

}  // namespace reins::ui
