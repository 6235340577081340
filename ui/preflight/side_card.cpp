#include "ui/preflight/side_card.h"

#include "ui/widgets/basics.h"

namespace reins::ui {

SideCard::SideCard(const QString& title)
    : title_(make_label(title, "heading")),
      value_(make_label({}, "heading")),
      heading_(make_row()),
      body_(make_column(nullptr, {}, 6)) {
    setProperty("role", "card");
    heading_->addWidget(title_, 1);
    heading_->addWidget(value_);
    QVBoxLayout* column = make_column(this, {16, 12, 16, 13}, 7);
    column->addLayout(heading_);
    column->addLayout(body_);
}

void SideCard::set_title(const QString& title) {
    title_->setText(title);
}

void SideCard::set_value(const QString& value) {
    value_->setText(value);
}

void SideCard::add_to_heading(QWidget* widget) {
    heading_->addWidget(widget);
}

void SideCard::clear() {
    set_value({});
    clear_layout(body_);
}

QLabel* SideCard::add_note(const QString& text, const char* role) {
    QLabel* note = make_paragraph(text, role);
    body_->addWidget(note);
    note->show();
    return note;
}

QHBoxLayout* SideCard::add_value_row(const QString& name, const QString& value) {
    QHBoxLayout* row = make_row();
    body_->addLayout(row);
    QLabel* label = make_paragraph(name, "muted");
    QLabel* value_label = make_label(value);
    row->addWidget(label, 1);
    row->addWidget(value_label, 0, Qt::AlignTop);
    // Shown now, or the card would first be laid out empty and the cards below it would jump.
    label->show();
    value_label->show();
    return row;
}

}  // namespace reins::ui
