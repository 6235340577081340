// The Rising phrases card. It is one line high while collapsed or empty.
#pragma once

#include <QFrame>

#include "app/samples/rising_phrases.h"

class QPushButton;
class QTableView;

namespace reins::ui {

class ElidedLabel;

class PhrasesCard : public QFrame {
    Q_OBJECT

public:
    explicit PhrasesCard(app::SampleService& service);

    // Also focuses the list, once it has rows.
    void expand();
    bool shows_list() const;
    // Selects the phrase that equals `search`, if it is listed.
    void highlight(const QString& search);
    void set_rows(int rows);

signals:
    void phrase_selected(const QString& phrase);
    void layout_changed();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void select(const QString& phrase);
    void show_state();

    app::RisingPhrases phrases_;
    QPushButton* expand_button_;
    ElidedLabel* state_;
    QTableView* list_;
    QString search_;
    QString current_;  // the current row's phrase, restored after a model reset
    int scrolled_to_ = 0;
    bool collapsed_ = false;
    bool focus_pending_ = false;
};

}  // namespace reins::ui
