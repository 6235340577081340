#include "ui/preflight/data_page.h"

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

// A chat asks its question at the end, so a long text loses its middle.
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
    connect(&preflight, &app::Preflight::changed, this, &DataPage::follow_check);
    follow_check();
}

void DataPage::follow_check() {
    const std::optional<app::DataPreview>& preview = preflight_.report().preview;
    notice_->setVisible(!preview);
    for (SideCard* card : {lengths_, rows_}) {
        card->setVisible(preview.has_value());
        card->setEnabled(preflight_.is_current());
    }
    if (!preview) {
        const bool checking = preflight_.state() == app::Preflight::State::Checking;
        notice_->clear();
        notice_->set_title(checking ? "Reading the data…" : "No rows yet");
        notice_->add_note(checking
                              ? "The first rows appear here, with their templates applied."
                              : "Choose a model and training data, and fix what Plan lists. The first rows "
                                "then appear here, as the model will see them.");
    }
    if (std::exchange(preview_, preview) == preview || !preview) return;
    show_lengths();
    show_rows();
}

void DataPage::show_lengths() {
    lengths_->clear();
    lengths_->set_figure(app::counted(preview_->row_count, "row"));
    if (!preview_->bins.empty()) lengths_->body()->addWidget(new LengthHistogram(*preview_));
    const auto add_mark = [this](const QString& name, const Mark& mark) {
        auto* label = new MarkLabel(mark);
        label->setObjectName(name);
        lengths_->body()->addWidget(label);
    };
    for (const auto& [count, fate] : {std::pair{preview_->cut, "cut"}, {preview_->left_out, "left out"}}) {
        if (count == 0) continue;
        add_mark(QString("rows ") + fate,
                 {Glyph::Alert, Tone::Warning,
                  QString("%1 will be %2 (%3)")
                      .arg(app::counted(count, "row"), fate, app::percent(count, preview_->row_count))});
    }
    if (preview_->cut > 0 || preview_->left_out > 0) return;
    add_mark("rows cut",
             {Glyph::Check, Tone::Good,
              preview_->limit ? "None is cut at " + app::counted(*preview_->limit, "token") : "None is cut"});
}

void DataPage::show_rows() {
    rows_->clear();
    int number = 0;
    for (const app::PreviewRow& row : preview_->rows) {
        const QString name = QString("Row %1").arg(++number);
        if (number > 1) rows_->body()->addSpacing(4);
        QHBoxLayout* heading = make_row();
        heading->addWidget(make_label(name, "note"), 1);
        heading->addWidget(make_label(app::counted(row.tokens, "token"), "note"));
        rows_->body()->addLayout(heading);
        rows_->body()->addWidget(make_excerpt(name, row.prompt));
        for (qsizetype i = 0; i < row.responses.size(); ++i) {
            const QString role = row.responses.size() == 1 ? "Response" : i == 0 ? "Chosen" : "Rejected";
            rows_->add_note(role);
            rows_->body()->addWidget(make_excerpt(name + ' ' + role, row.responses[i]));
        }
    }
}

}  // namespace reins::ui
