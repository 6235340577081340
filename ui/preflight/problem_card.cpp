#include "ui/preflight/problem_card.h"

#include "app/editor/config_draft.h"
#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "schema/config/fix.h"
#include "ui/editor/draft_pane.h"
#include "ui/editor/fix_button.h"
#include "ui/editor/settings_form.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

ProblemCard::ProblemCard(app::ConfigDraft& draft, app::Preflight& preflight, DraftPane& pane)
    : SideCard("Check"),
      draft_(draft),
      preflight_(preflight),
      pane_(pane),
      full_(make_button("Full check", "quiet")) {
    full_->setObjectName("check in full");
    full_->setToolTip(plain_tooltip("Also call the rewards, which runs your code and sends requests (F5)"));
    add_to_heading(full_);
    connect(full_, &QPushButton::clicked, &preflight, &app::Preflight::run_full_check);
    connect(&preflight, &app::Preflight::changed, this, &ProblemCard::show_problems);
    show_problems();
}

void ProblemCard::show_problems() {
    clear();
    for (const Problem& problem : preflight_.problems()) {
        QWidget* entry = make_entry(problem);
        body()->addWidget(entry);
        entry->show();
    }
    chain_tab_order(body(), full_);
    if (!preflight_.problems().empty()) return;
    const bool passed = preflight_.state() == app::Preflight::State::Passed;
    if (preflight_.is_full()) {
        add_note(passed ? "The full check found no problems." : "Running the full check…");
    } else {
        add_note(passed ? "Models, data and devices passed the check."
                        : "Checking models, data and devices…");
    }
}

QWidget* ProblemCard::make_entry(const Problem& problem) {
    const std::string& key = problem.key;
    const bool error = problem.level == Problem::Level::Error;
    auto* entry = new QWidget;
    QHBoxLayout* heading = make_row(nullptr, {}, 6);
    heading->addWidget(
        new StateBadge({error ? Icon::Cross : Icon::Alert, error ? ColorRole::Danger : ColorRole::Warning}));
    heading->addWidget(make_paragraph(key.empty() ? (error ? "Error" : "Warning") : app::qt(key), "strong"),
                       1);
    // A key without a field came from a file. It stays in the draft until the user removes it.
    const bool has_field = pane_.form().has_field(key);
    const bool is_stray =
        !has_field && std::ranges::count(draft_.resolved().problems, key, &Problem::key) > 0;
    if (has_field || is_stray) {
        QPushButton* button = make_button(has_field ? "Show" : "Remove", "quiet");
        button->setObjectName(button->text().toLower() + ' ' + app::qt(key));
        button->setAccessibleName(button->objectName());
        connect(button, &QPushButton::clicked, this,
                [this, key, has_field] { has_field ? pane_.reveal(key) : draft_.set(key, std::nullopt); });
        heading->addWidget(button);
    }
    QVBoxLayout* column = make_column(entry, {}, 0);
    column->addLayout(heading);
    QLabel* text = make_paragraph(app::qt(problem.message + " " + problem.fix), "note");
    text->setContentsMargins(20, 0, 0, 0);
    column->addWidget(text);
    if (const Json changes = fix_of(problem); !changes.empty()) {
        QPushButton* fix = make_button({}, "small");
        fix->setObjectName("mend " + app::qt(key));
        label_fix_button(fix, changes, 250);
        connect(fix, &QPushButton::clicked, this, [this, changes] { draft_.apply(changes); });
        QHBoxLayout* row = make_row(nullptr, {20, 6, 0, 2});
        row->addWidget(fix);
        row->addStretch();
        column->addLayout(row);
    }
    return entry;
}

}  // namespace reins::ui
