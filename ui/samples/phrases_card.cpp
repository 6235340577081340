#include "ui/samples/phrases_card.h"

#include <QHeaderView>
#include <QScrollBar>
#include <QTableView>

#include "app/widgets/formatting.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"

namespace reins::ui {

using app::RisingPhrases;

PhrasesCard::PhrasesCard(app::SampleService& service)
    : phrases_(service),
      expand_button_(make_button("Rising phrases", "fold")),
      state_(new ElidedLabel),
      list_(make_table("Rising phrases", &phrases_)) {
    setProperty("role", "card");
    expand_button_->setObjectName("fold phrases");
    expand_button_->setToolTip(
        "Phrases that the policy uses more and more often. Select one to search for it.");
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
    heading->addWidget(expand_button_);
    heading->addWidget(state_, 1);
    QVBoxLayout* column = make_column(this, {4, 2, 4, 2}, 0);
    column->addLayout(heading);
    column->addWidget(list_);
    column->addStretch();

    connect(expand_button_, &QPushButton::clicked, this, [this] {
        collapsed_ = !collapsed_;
        show_state();
    });
    const auto choose = [this](const QModelIndex& row) {
        emit phrase_selected(app::qt(phrases_.at(row.row()).text));
    };
    connect(list_, &QTableView::clicked, this, choose);
    connect(list_, &QTableView::activated, this, choose);
    connect(&phrases_, &RisingPhrases::modelAboutToBeReset, this, [this] {
        const QModelIndex row = list_->currentIndex();
        current_ = row.isValid() && list_->hasFocus() ? app::qt(phrases_.at(row.row()).text) : search_;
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

void PhrasesCard::expand() {
    collapsed_ = false;
    expand_button_->setFocus(Qt::OtherFocusReason);
    focus_pending_ = true;
    show_state();
}

bool PhrasesCard::shows_list() const {
    return !collapsed_ && phrases_.rowCount() > 0;
}

void PhrasesCard::highlight(const QString& search) {
    if (std::exchange(search_, search) != search) select(search);
}

void PhrasesCard::select(const QString& phrase) {
    list_->clearSelection();
    for (int row = 0; row < phrases_.rowCount(); ++row) {
        if (app::qt(phrases_.at(row).text) == phrase) list_->selectRow(row);
    }
}

void PhrasesCard::set_rows(int rows) {
    list_->setFixedHeight(rows * list_->verticalHeader()->defaultSectionSize() + 2);
}

void PhrasesCard::show_state() {
    expand_button_->setIcon(make_icon(collapsed_ ? Icon::Right : Icon::Down, ColorRole::Muted));
    QStringList leading;
    for (int row = 0; collapsed_ && row < phrases_.rowCount(); ++row) {
        leading << QString("“%1” %2").arg(app::qt(phrases_.at(row).text),
                                          phrases_.index(row, RisingPhrases::Fractions).data().toString());
    }
    state_->set_text(leading.isEmpty() ? phrases_.status_text() : leading.join("     "));
    list_->setVisible(shows_list());
    if (shows_list() && std::exchange(focus_pending_, false) && expand_button_->hasFocus()) {
        list_->setFocus(Qt::OtherFocusReason);
        if (!list_->selectionModel()->hasSelection()) list_->selectRow(0);
    }
    emit layout_changed();
}

void PhrasesCard::showEvent(QShowEvent* /*event*/) {
    phrases_.set_visible(true);
}

void PhrasesCard::hideEvent(QHideEvent* /*event*/) {
    phrases_.set_visible(false);
}

}  // namespace reins::ui
