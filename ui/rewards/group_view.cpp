#include "ui/rewards/group_view.h"

#include <QEvent>
#include <QHeaderView>
#include <QScrollBar>
#include <QTableView>
#include <algorithm>

#include "ui/conversation/conversation_text.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

GroupView::GroupView(const QString& name) : table_(make_table(name, &cells_)) {
    make_column(this)->addWidget(table_);
    setFocusProxy(table_);
    table_->setSelectionBehavior(QAbstractItemView::SelectItems);
    table_->setEditTriggers(QAbstractItemView::NoEditTriggers);
    table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    table_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    table_->setCornerButtonEnabled(false);
    table_->setStyleSheet("QTableCornerButton::section { background: transparent; border: none; }");
    table_->verticalHeader()->show();
    table_->verticalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignTop);
    table_->verticalHeader()->setMaximumWidth(160);
    table_->viewport()->installEventFilter(this);
    connect(table_->horizontalScrollBar(), &QScrollBar::valueChanged, this,
            &GroupView::show_visible_responses);
}

void GroupView::show_group(const app::GroupTable& group) {
    responses_.clear();
    cells_.clear();
    cells_.setHorizontalHeaderLabels(group.headings);
    QStringList titles;
    for (const app::GroupTable::Row& row : group.rows) {
        QList<QStandardItem*> items;
        for (const QString& cell : row.cells) {
            items << new QStandardItem(cell);
            if (row.is_total) items.back()->setFont(scaled_font(1, QFont::DemiBold));
        }
        cells_.appendRow(items);
        titles << row.title;
    }
    cells_.setVerticalHeaderLabels(titles << "Response");
    responses_ = group.responses;
    conversations_ = group.conversations;
    fit_sections();
    table_->horizontalScrollBar()->setValue(0);
}

bool GroupView::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Resize) fit_sections();
    return false;
}

void GroupView::fit_sections() {
    constexpr int min_column_width = 170;
    constexpr int min_response_height = 110;
    if (responses_.isEmpty()) return;
    const QSize space = table_->viewport()->size();
    const int last = cells_.rowCount() - 1;
    table_->horizontalHeader()->setDefaultSectionSize(
        std::max(min_column_width, space.width() / cells_.columnCount()));
    table_->setRowHeight(last,
                         std::max(min_response_height,
                                  space.height() - last * table_->verticalHeader()->defaultSectionSize()));
    show_visible_responses();
}

// A group may have hundreds of responses, so each gets its text widget only once it scrolls into view.
void GroupView::show_visible_responses() {
    const int width = table_->horizontalHeader()->defaultSectionSize();
    const int left = table_->horizontalScrollBar()->value();
    const int end =
        std::min(static_cast<int>(responses_.size()), (left + table_->viewport()->width()) / width + 1);
    for (int column = left / width; column < end; ++column) {
        const QModelIndex cell = cells_.index(cells_.rowCount() - 1, column);
        if (table_->indexWidget(cell) != nullptr) continue;
        auto* text = new ConversationText(QString("Response %1").arg(column + 1));
        text->setPlaceholderText("The response is empty.");
        text->set_response(responses_[column], {}, conversations_.at(column));
        table_->setIndexWidget(cell, text);
    }
}

}  // namespace reins::ui
