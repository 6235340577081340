#include "ui/editor/model_picker.h"

#include <QMenu>
#include <QToolButton>

#include "app/editor/config_draft.h"
#include "app/editor/model_choices.h"
#include "app/widgets/formatting.h"
#include "ui/theme/glyph.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

QWidget* make_model_picker(const QString& name, const Setting& setting, const app::ConfigDraft& draft,
                           const std::function<void(const QString&)>& chosen) {
    QToolButton* button =
        make_tool(name, glyph_icon(Glyph::Down, Tone::Muted), "Choose a model or a finished run");
    auto* menu = new QMenu(button);
    const auto add_group = [menu, chosen](const QString& title, const std::vector<app::ModelChoice>& group) {
        if (!menu->isEmpty()) menu->addSeparator();
        menu->addAction(title)->setEnabled(false);
        for (const app::ModelChoice& choice : group)
            menu->addAction(app::one_line(choice.title).replace('&', "&&"), menu,
                            [chosen, choice] { chosen(choice.value); });
    };
    const auto offer = [button, menu, add_group](const app::ModelChoices& choices) {
        button->setIcon(glyph_icon(Glyph::Down, Tone::Muted));
        menu->clear();
        add_group(choices.runs.empty() ? "No finished run fits here" : "Finished runs", choices.runs);
        add_group(!choices.cache_failure.isEmpty() ? "The cache cannot be read. Try `reins models`."
                  : choices.cached.empty()         ? "None in the cache fits. Type a hub name to download it."
                                                   : "In the Hugging Face cache",
                  choices.cached);
        if (!choices.folders.empty()) add_group("In this folder", choices.folders);
        if (button->isVisible()) pop_up_under(menu, button);
    };
    QObject::connect(button, &QToolButton::clicked, button, [button, offer, &setting, &draft] {
        button->setIcon(glyph_icon(Glyph::Ring, Tone::Muted));
        app::list_model_choices(draft.host(), button, setting, draft.algorithm(), offer);
    });
    return button;
}

}  // namespace reins::ui
