#include "ui/editor/name_matches.h"

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "ui/editor/setting_field.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

NameMatches::NameMatches(app::ConfigDraft& draft) : draft_(draft) {
    setObjectName("name matches");
    setProperty("role", "card");
    make_column(this, {18, 14, 18, 14});
    hide();
}

bool NameMatches::show_matches(std::vector<app::NameMatch> matches) {
    if (matches == matches_) return false;
    matches_ = std::move(matches);
    fields_.clear();
    clear_layout(layout());
    for (const app::NameMatch& match : matches_) add_match(match);
    for (int i = 0; i < layout()->count(); ++i) layout()->itemAt(i)->widget()->show();
    setVisible(!matches_.empty());
    return true;
}

void NameMatches::add_match(const app::NameMatch& match) {
    if (layout()->count() > 0) layout()->addWidget(make_frame("rule"));
    QVBoxLayout* texts = make_column(nullptr, {}, 1);
    texts->addWidget(make_paragraph(match.title, "strong"));
    if (!match.notes.isEmpty()) texts->addWidget(make_paragraph(match.notes));
    auto* heading = new QWidget;
    QHBoxLayout* row = make_row(heading, {}, 20);
    row->addLayout(texts, 1);
    layout()->addWidget(heading);
    if (!match.algorithm.empty()) {
        QPushButton* use = make_button("Switch to " + app::qt(match.algorithm), "small");
        use->setObjectName("switch to " + app::qt(match.algorithm));
        connect(use, &QPushButton::clicked, this,
                [this, algorithm = match.algorithm] { draft_.set("algorithm.name", Json(algorithm)); });
        row->addWidget(use, 0, Qt::AlignTop);
    }
    if (match.field.empty()) return;
    fields_ << new SettingField(match.field, draft_);
    layout()->addWidget(fields_.back());
}

}  // namespace reins::ui
