#include "ui/preflight/data_page.h"

#include <tuple>

#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "ui/preflight/length_histogram.h"
#include "ui/preflight/side_card.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/growing_text.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {
namespace {

// Long text is elided in the middle, since a chat prompt ends with its question.
QWidget* make_excerpt(const QString& name, const QString& text) {
    constexpr qsizetype half = 2000;
    auto* view = new GrowingText(24);
    make_read_only(view, name);
    view->setProperty("role", "excerpt");
    view->document()->setDocumentMargin(4);
    view->setFont(fixed_font());
    view->setPlaceholderText("empty");
    view->setPlainText(text.size() > 2 * half ? text.left(half) + "\n…\n" + text.right(half) : text);
    return view;
}

}  // namespace

DataPage::DataPage(const app::Preflight& preflight)
    : preflight_(preflight),
      notice_(new SideCard({})),
      lengths_(new SideCard("Lengths")),
      rows_(new SideCard("As the model sees them")) {
    QVBoxLayout* column = make_column(this, {0, 0, 2, kPageMargin}, 10);
    for (SideCard* card : {notice_, lengths_, rows_}) column->addWidget(card);
    column->addStretch();
    connect(&preflight, &app::Preflight::changed, this, &DataPage::on_preflight_changed);
    on_preflight_changed();
}

void DataPage::on_preflight_changed() {
    const std::optional<Preview>& preview = preflight_.report().preview;
    notice_->setVisible(!preview);
    for (SideCard* card : {lengths_, rows_}) {
        card->setVisible(preview.has_value());
        card->setEnabled(preflight_.is_current());
    }
    if (!preview) {
        const bool checking = preflight_.state() == app::Preflight::State::Checking;
        notice_->clear();
        notice_->set_title(checking ? "Reading the data…" : "No rows yet");
        notice_->add_note(
            checking ? "The first rows appear here, with their templates applied."
                     : "Choose a model and training data, and fix the problems under Plan. The first rows "
                       "then appear here, as the model will see them.");
    }
    if (std::exchange(preview_, preview) == preview || !preview) return;
    show_lengths();
    show_rows();
}

void DataPage::show_lengths() {
    lengths_->clear();
    lengths_->set_value(app::counted(preview_->row_count, "row"));
    if (!preview_->lengths.counts.empty()) lengths_->body()->addWidget(new LengthHistogram(*preview_));
    const auto add_badge = [this](const QString& name, const Badge& badge) {
        auto* label = new StateBadge(badge);
        label->setObjectName(name);
        lengths_->body()->addWidget(label);
    };
    for (const auto& [count, name, outcome] : {std::tuple{preview_->truncated, "rows cut", "truncated"},
                                               {preview_->skipped, "rows left out", "dropped"}}) {
        if (count == 0) continue;
        add_badge(name,
                  {Icon::Alert, ColorRole::Warning,
                   QString("%1 will be %2 (%3)")
                       .arg(app::counted(count, "row"), outcome, app::percent(count, preview_->row_count))});
    }
    if (preview_->truncated > 0 || preview_->skipped > 0) return;
    add_badge("rows cut", {Icon::Check, ColorRole::Good,
                           preview_->limit > 0 ? "None truncated at " + app::counted(preview_->limit, "token")
                                               : "None truncated"});
}

void DataPage::show_rows() {
    rows_->clear();
    int number = 0;
    for (const Preview::Row& row : preview_->rows) {
        const QString name = QString("Row %1").arg(++number);
        if (number > 1) rows_->body()->addSpacing(4);
        QHBoxLayout* heading = make_row();
        heading->addWidget(make_label(name, "note"), 1);
        heading->addWidget(make_label(app::counted(row.tokens, "token"), "note"));
        rows_->body()->addLayout(heading);
        rows_->body()->addWidget(make_excerpt(name, app::qt(row.prompt)));
        for (size_t i = 0; i < row.responses.size(); ++i) {
            const QString role = row.responses.size() == 1 ? "Response" : i == 0 ? "Chosen" : "Rejected";
            rows_->add_note(role);
            rows_->body()->addWidget(make_excerpt(name + ' ' + role, app::qt(row.responses[i])));
        }
    }
}

}  // namespace reins::ui
