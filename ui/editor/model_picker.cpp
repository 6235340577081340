#include "ui/editor/model_picker.h"

#include <QMenu>
#include <QToolButton>

#include "app/editor/config_draft.h"
#include "app/editor/model_choices.h"
#include "app/widgets/formatting.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

QWidget* make_model_picker(const QString& name, const Setting& setting, const app::ConfigDraft& draft,
                           const std::function<void(const QString&)>& on_selected) {
    QToolButton* button =
        make_tool_button(name, make_icon(Icon::Down, ColorRole::Muted), "Choose a model or a run");
    auto* menu = new QMenu(button);
    const auto add_group = [menu, on_selected](const QString& title,
                                               const std::vector<app::ModelChoice>& group) {
        if (!menu->isEmpty()) menu->addSeparator();
        menu->addAction(title)->setEnabled(false);
        for (const app::ModelChoice& choice : group)
            menu->addAction(app::one_line(choice.title).replace('&', "&&"), menu,
                            [on_selected, choice] { on_selected(choice.value); });
    };
    const auto show_choices = [button, menu, add_group, &draft](const app::ModelChoices& choices) {
        button->setIcon(make_icon(Icon::Down, ColorRole::Muted));
        menu->clear();
        add_group(choices.runs.empty() ? "No compatible finished run" : "Finished runs", choices.runs);
        // A fork starts at once, so it cannot wait.
        if (!choices.pending.empty() && !draft.is_fork())
            add_group("Queued or training: this run waits for it", choices.pending);
        add_group(!choices.cache_failure.isEmpty() ? "The cache cannot be read. Try `reins models`."
                  : choices.cached.empty() ? "No compatible cached model. Type a Hub name to download one."
                                           : "In the Hugging Face cache",
                  choices.cached);
        if (!choices.folders.empty()) add_group("In this folder", choices.folders);
        if (button->isVisible()) popup_below(menu, button);
    };
    QObject::connect(button, &QToolButton::clicked, button, [button, show_choices, &setting, &draft] {
        button->setIcon(make_icon(Icon::Ring, ColorRole::Muted));
        app::list_model_choices(draft.host(), button, setting, draft.algorithm(), show_choices);
    });
    return button;
}

}  // namespace reins::ui
