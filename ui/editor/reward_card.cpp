#include "ui/editor/reward_card.h"

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

FieldCard* make_reward_card(app::ConfigDraft& draft, int index) {
    std::vector<std::string> keys;
    for (const Setting& setting : settings()) {
        if (setting.key.starts_with(kRewardPrefix) && !setting.is(kHidden))
            keys.push_back(app::reward_key(setting, index));
    }
    QPushButton* remove = make_button("Remove", "quiet");
    remove->setObjectName(QString("remove reward %1").arg(index));
    // Queued, since removing the reward deletes this button with its card.
    QObject::connect(
        remove, &QPushButton::clicked, &draft, [&draft, index] { draft.remove_reward(index); },
        Qt::QueuedConnection);
    auto* card = new FieldCard(QString("Reward %1").arg(index + 1), keys, draft, remove);
    const auto show_title = [card, &draft, index] {
        const Setting& weight = *find_setting("rewards[].weight");
        const QString name = draft.reward_name(index);
        card->set_title(QString("Reward %1%2  ·  weight %3")
                            .arg(QString::number(index + 1), name.isEmpty() ? name : ": " + name,
                                 app::field_text(weight, draft.value(app::reward_key(weight, index)))));
    };
    QObject::connect(&draft, &app::ConfigDraft::changed, card, show_title);
    show_title();
    return card;
}

}  // namespace reins::ui
