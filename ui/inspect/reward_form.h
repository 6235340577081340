// A form with only the reward cards of a draft.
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

    // The first error that prevents scoring, or empty if there is none.
    QString error() const;

private:
    void rebuild();
    void show_problems();

    app::ConfigDraft& draft_;
    QList<FieldCard*> cards_;
    QVBoxLayout* card_column_;
    QPushButton* add_;
};

}  // namespace reins::ui
