#include "ui/editor/preflight_panel.h"

#include "app/config_draft.h"
#include "app/preflight.h"
#include "app/wording.h"
#include "contract/config.h"
#include "contract/status.h"
#include "ui/editor/settings_form.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"

namespace reins::ui {
namespace {

using CheckState = app::Preflight::State;

Mark verdict_mark(const app::Preflight& preflight) {
    const std::vector<Problem>& problems = preflight.problems();
    switch (preflight.state()) {
        case CheckState::Refused:
            return {Glyph::Cross, Tone::Danger,
                    QString("%1 to fix")
                        .arg(std::ranges::count(problems, Problem::Level::Error, &Problem::level))};
        case CheckState::Checking:
            return {Glyph::Ring, Tone::Muted, "checking…"};
        case CheckState::Unknown:
            return {Glyph::Alert, Tone::Warning, "not checked"};
        case CheckState::Passed:
            break;
    }
    return {Glyph::Check, Tone::Good, "ready to start"};
}

}  // namespace

PreflightPanel::PreflightPanel(app::ConfigDraft& draft, const app::Preflight& preflight, SettingsForm& form)
    : draft_(draft),
      preflight_(preflight),
      form_(form),
      verdict_(new MarkLabel({}, MarkLabel::Look::Pill)),
      problems_(make_column(nullptr, {}, 10)),
      memory_(make_label({}, "heading")),
      memory_note_(make_paragraph({}, "note")),
      batch_(make_paragraph({})) {
    verdict_->setObjectName("verdict");
    batch_->setObjectName("batch in words");
    memory_->setObjectName("memory estimate");
    auto* content = new QWidget;
    QVBoxLayout* column = make_column(content, {0, 0, 0, kPageMargin});
    const auto add_card = [column](const QString& title, QWidget* corner) {
        QFrame* card = make_frame("card");
        column->addWidget(card);
        QHBoxLayout* heading = make_row();
        heading->addWidget(make_label(title, "heading"), 1);
        if (corner != nullptr) heading->addWidget(corner);
        QVBoxLayout* inside = make_column(card, {16, 14, 16, 14}, 8);
        inside->addLayout(heading);
        return inside;
    };
    add_card("Check", verdict_)->addLayout(problems_);
    add_card("Memory per rank", memory_)->addWidget(memory_note_);
    add_card("Batch", nullptr)->addWidget(batch_);
    column->addStretch();
    setWidget(content);
    setWidgetResizable(true);
    setFixedWidth(310);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    connect(&preflight, &app::Preflight::changed, this, &PreflightPanel::show_result);
    show_result();
}

void PreflightPanel::show_result() {
    verdict_->set_mark(verdict_mark(preflight_));
    while (QLayoutItem* item = problems_->takeAt(0)) {
        // Later, since one of its buttons may be what changed the draft.
        item->widget()->hide();
        item->widget()->deleteLater();
        delete item;
    }
    for (const Problem& problem : preflight_.problems()) problems_->addWidget(make_entry(problem));
    if (preflight_.problems().empty()) {
        problems_->addWidget(make_paragraph(preflight_.state() == CheckState::Passed
                                                ? "The models, data, rewards and devices are in order."
                                                : "Looking at the models, data, rewards and devices.",
                                            "note"));
    }
    const std::optional<int64_t> bytes = preflight_.bytes_per_rank();
    memory_->setText(bytes ? app::qt(format_bytes(*bytes)) : "–");
    memory_note_->setText(
        bytes ? "An estimate of the peak. Fewer samples per pass or fewer trained layers lower it."
              : "It is estimated once the check has read the models.");
    show_batch();
}

void PreflightPanel::show_batch() {
    const ResolvedConfig& resolved = draft_.resolved();
    // A refused value is replaced by its default, and sums from that would mislead.
    const bool sound = std::ranges::none_of(resolved.problems, [](const Problem& problem) {
        return problem.key.starts_with("batch") || problem.key == "steps" || problem.key == "devices.ranks";
    });
    batch_->setText(sound ? app::batch_in_words(typed_config(resolved.document)).replace("\n", "\n\n")
                          : "Fix the batch's settings to see how it is shared out.");
}

QWidget* PreflightPanel::make_entry(const Problem& problem) {
    const std::string& key = problem.key;
    const bool error = problem.level == Problem::Level::Error;
    auto* entry = new QWidget;
    QHBoxLayout* heading = make_row(nullptr, {}, 6);
    heading->addWidget(
        new MarkLabel({error ? Glyph::Cross : Glyph::Alert, error ? Tone::Danger : Tone::Warning}));
    heading->addWidget(make_paragraph(key.empty() ? (error ? "Error" : "Warning") : app::qt(key), "strong"),
                       1);
    // A key with no field came from a file. It stays in the draft until the user says otherwise.
    const bool has_field = form_.has_field(key);
    const bool is_stray =
        !has_field && std::ranges::count(draft_.resolved().problems, key, &Problem::key) > 0;
    if (has_field || is_stray) {
        QPushButton* button = make_button(has_field ? "Show" : "Remove", "quiet");
        button->setObjectName(button->text().toLower() + ' ' + app::qt(key));
        button->setAccessibleName(button->objectName());
        connect(button, &QPushButton::clicked, this,
                [this, key, has_field] { has_field ? form_.reveal(key) : draft_.set(key, std::nullopt); });
        heading->addWidget(button);
    }
    QVBoxLayout* column = make_column(entry, {}, 0);
    column->addLayout(heading);
    QLabel* text = make_paragraph(app::qt(problem.message + " " + problem.fix), "note");
    text->setContentsMargins(20, 0, 0, 0);
    column->addWidget(text);
    return entry;
}

}  // namespace reins::ui
