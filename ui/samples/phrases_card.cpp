#include "ui/samples/phrases_card.h"

#include <QHeaderView>
#include <QScrollBar>
#include <QTableView>

#include "ui/theme/glyph.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/text_line.h"

namespace reins::ui {

using app::RisingPhrases;

PhrasesCard::PhrasesCard(app::SampleService& service)
    : phrases_(service),
      fold_(make_button("Rising phrases", "fold")),
      state_(new TextLine),
      list_(make_table("Rising phrases", &phrases_)) {
    setProperty("role", "card");
    fold_->setObjectName("fold phrases");
    fold_->setToolTip("What the policy has begun to say. Choose a phrase to search for it.");
    state_->setObjectName("phrases state");
    state_->setFont(scaled_font(0.92));
    list_->setProperty("role", "bare");
    list_->setAlternatingRowColors(false);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->viewport()->setCursor(Qt::PointingHandCursor);
    list_->verticalHeader()->setMinimumSectionSize(1);
    list_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 5);
    QHeaderView* header = list_->horizontalHeader();
    header->hide();
    header->setSectionResizeMode(QHeaderView::ResizeToContents);
    header->setSectionResizeMode(RisingPhrases::Phrase, QHeaderView::Stretch);
    QHBoxLayout* heading = make_row(nullptr, {0, 0, 8, 0});
    heading->addWidget(fold_);
    heading->addWidget(state_, 1);
    QVBoxLayout* column = make_column(this, {4, 2, 4, 2}, 0);
    column->addLayout(heading);
    column->addWidget(list_);
    column->addStretch();

    connect(fold_, &QPushButton::clicked, this, [this] {
        folded_ = !folded_;
        show_state();
    });
    const auto choose = [this](const QModelIndex& row) { emit phrase_chosen(phrases_.at(row.row()).text); };
    connect(list_, &QTableView::clicked, this, choose);
    connect(list_, &QTableView::activated, this, choose);
    connect(&phrases_, &RisingPhrases::modelAboutToBeReset, this, [this] {
        const QModelIndex row = list_->currentIndex();
        current_ = row.isValid() && list_->hasFocus() ? phrases_.at(row.row()).text : search_;
        scrolled_to_ = list_->verticalScrollBar()->value();
    });
    connect(&phrases_, &RisingPhrases::modelReset, this, [this] {
        select(current_);
        list_->doItemsLayout();
        list_->verticalScrollBar()->setValue(scrolled_to_);
    });
    connect(&phrases_, &RisingPhrases::state_changed, this, &PhrasesCard::show_state);
    set_rows(4);
    show_state();
}

void PhrasesCard::unfold() {
    folded_ = false;
    fold_->setFocus(Qt::OtherFocusReason);
    wants_focus_ = true;
    show_state();
}

bool PhrasesCard::shows_list() const {
    return !folded_ && phrases_.rowCount() > 0;
}

void PhrasesCard::mark(const QString& search) {
    if (std::exchange(search_, search) != search) select(search);
}

void PhrasesCard::select(const QString& phrase) {
    list_->clearSelection();
    for (int row = 0; row < phrases_.rowCount(); ++row) {
        if (phrases_.at(row).text == phrase) list_->selectRow(row);
    }
}

void PhrasesCard::set_rows(int rows) {
    list_->setFixedHeight(rows * list_->verticalHeader()->defaultSectionSize() + 2);
}

void PhrasesCard::show_state() {
    fold_->setIcon(glyph_icon(folded_ ? Glyph::Right : Glyph::Down, Tone::Muted));
    QStringList leading;
    for (int row = 0; folded_ && row < phrases_.rowCount(); ++row) {
        leading << QString("“%1” %2").arg(phrases_.at(row).text,
                                          phrases_.index(row, RisingPhrases::Shares).data().toString());
    }
    state_->set_text(leading.isEmpty() ? phrases_.state_in_words() : leading.join("     "));
    list_->setVisible(shows_list());
    if (shows_list() && std::exchange(wants_focus_, false) && fold_->hasFocus()) {
        list_->setFocus(Qt::OtherFocusReason);
        if (!list_->selectionModel()->hasSelection()) list_->selectRow(0);
    }
    emit reshaped();
}

void PhrasesCard::showEvent(QShowEvent* /*event*/) {
    phrases_.set_watched(true);
}

void PhrasesCard::hideEvent(QHideEvent* /*event*/) {
    phrases_.set_watched(false);
}

}  // namespace reins::ui
