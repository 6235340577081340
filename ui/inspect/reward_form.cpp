#include "ui/inspect/reward_form.h"

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "ui/editor/reward_card.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

RewardForm::RewardForm(app::ConfigDraft& draft)
    : draft_(draft), card_column_(make_column(nullptr)), add_(make_button("Add a reward")) {
    add_->setObjectName("add reward");
    add_->setIcon(make_icon(Icon::Plus));
    auto* content = new QWidget;
    QVBoxLayout* column = make_column(content, {0, 0, 2, 0});
    column->addWidget(add_, 0, Qt::AlignLeft);
    column->addLayout(card_column_);
    column->addStretch();
    setWidget(content);
    setWidgetResizable(true);
    setFocusPolicy(Qt::NoFocus);
    connect(add_, &QPushButton::clicked, &draft, &app::ConfigDraft::add_reward);
    connect(&draft, &app::ConfigDraft::structure_changed, this, &RewardForm::rebuild);
    connect(&draft, &app::ConfigDraft::changed, this, &RewardForm::show_problems);
    rebuild();
    show_problems();
}

void RewardForm::rebuild() {
    while (cards_.size() > draft_.reward_count()) delete cards_.takeLast();
    while (cards_.size() < draft_.reward_count()) {
        cards_ << make_reward_card(draft_, static_cast<int>(cards_.size()));
        card_column_->addWidget(cards_.back());
    }
    for (FieldCard* card : cards_) card->load();
    chain_tab_order(card_column_, add_);
}

void RewardForm::show_problems() {
    for (FieldCard* card : cards_) card->show_problems(draft_.resolved().problems);
}

QString RewardForm::error() const {
    if (!draft_.sweep().empty())
        return "A setting has a list of values. Set a single value: rescoring does not sweep.";
    for (const Problem& problem : draft_.resolved().problems) {
        if (problem.level == Problem::Level::Error && problem.key.starts_with("rewards"))
            return app::qt(describe(problem));
    }
    return {};
}

}  // namespace reins::ui
