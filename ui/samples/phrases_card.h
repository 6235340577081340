// Rising phrases, in a card that is one line high while it is folded or has none.
#pragma once

#include <QFrame>

#include "app/samples/rising_phrases.h"

class QPushButton;
class QTableView;

namespace reins::ui {

class TextLine;

class PhrasesCard : public QFrame {
    Q_OBJECT

public:
    explicit PhrasesCard(app::SampleService& service);

    // Also takes the focus, when the list is there.
    void unfold();
    bool shows_list() const;
    // Selects the phrase that is being searched for, if it is one of them.
    void mark(const QString& search);
    void set_rows(int rows);

signals:
    void phrase_chosen(const QString& phrase);
    void reshaped();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void select(const QString& phrase);
    void show_state();

    app::RisingPhrases phrases_;
    QPushButton* fold_;
    TextLine* state_;
    QTableView* list_;
    QString search_;
    QString current_;  // the phrase that the keyboard is on
    int scrolled_to_ = 0;
    bool folded_ = false;
    bool wants_focus_ = false;
};

}  // namespace reins::ui
