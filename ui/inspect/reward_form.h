// A draft's rewards alone, as the cards of the form.
#pragma once

#include <QScrollArea>

class QPushButton;
class QVBoxLayout;

namespace reins::app {
class ConfigDraft;
}

namespace reins::ui {

class FieldCard;

class RewardForm : public QScrollArea {
public:
    explicit RewardForm(app::ConfigDraft& draft);

    // The first that stands in the way of scoring. Empty if there is none.
    QString error() const;

private:
    void reshape();
    void show_problems();

    app::ConfigDraft& draft_;
    QList<FieldCard*> cards_;
    QVBoxLayout* card_column_;
    QPushButton* add_;
};

}  // namespace reins::ui
