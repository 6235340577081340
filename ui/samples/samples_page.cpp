#include "ui/samples/samples_page.h"

#include <QHeaderView>
#include <QLineEdit>
#include <QRegularExpressionValidator>
#include <QScrollBar>
#include <QSplitter>
#include <QTableView>

#include "app/attached_run.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/choice.h"
#include "ui/parts/notice.h"
#include "ui/samples/sample_detail.h"

namespace reins::ui {

using app::SampleTable;

SamplesPage::SamplesPage(app::AttachedRun& run)
    : run_(run),
      text_(new QLineEdit),
      step_(new QLineEdit),
      split_(new Choice),
      count_(make_label({}, "muted")),
      table_(make_table("Samples", &run.samples())),
      notice_(new NoticeOr(table_)),
      detail_(new SampleDetail(run.samples())) {
    auto* splitter = new QSplitter(Qt::Vertical);
    splitter->setHandleWidth(kGap);
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(notice_);
    splitter->addWidget(detail_);
    splitter->setSizes({5500, 4500});
    // Two passes, or a pair, need more room. After this once, the splitter is the user's.
    connect(&run.samples(), &SampleTable::arranged, this, [this, splitter] {
        const SampleTable& samples = run_.samples();
        if ((samples.has_use_for(SampleTable::Pass) || samples.has_use_for(SampleTable::Margin)) &&
            !std::exchange(made_room_, true))
            splitter->setSizes({3700, 6300});
    });
    QVBoxLayout* column = make_column(this, {kPageMargin, kGap, kPageMargin, 16});
    column->addLayout(make_filter_row());
    column->addWidget(splitter, 1);
    set_up_table();
    setFocusProxy(table_);
    connect(&run.samples(), &SampleTable::arranged, this, &SamplesPage::show_count);
    connect(&run, &app::AttachedRun::status_changed, this, &SamplesPage::show_count);
    show_count();
}

QLayout* SamplesPage::make_filter_row() {
    text_->setObjectName("sample filter");
    text_->setPlaceholderText("Filter by text in the prompt, response or columns");
    text_->setAccessibleName("Filter by text");
    text_->setMaximumWidth(380);
    step_->setPlaceholderText("Any step");
    step_->setAccessibleName("Filter by step");
    step_->setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,9}"), step_));
    step_->setFixedWidth(90);
    split_->addItems({"All samples", "Training", "Held out"});
    split_->setObjectName("split filter");
    split_->setAccessibleName("Filter by split");
    connect(text_, &QLineEdit::textChanged, this, &SamplesPage::apply_filter);
    connect(step_, &QLineEdit::textChanged, this, &SamplesPage::apply_filter);
    connect(split_, &QComboBox::currentIndexChanged, this, &SamplesPage::apply_filter);
    connect(text_, &QLineEdit::returnPressed, table_, qOverload<>(&QWidget::setFocus));

    QHBoxLayout* row = make_row();
    row->addWidget(text_, 3);
    row->addWidget(step_);
    row->addWidget(split_);
    row->addStretch(1);
    row->addWidget(count_);
    return row;
}

void SamplesPage::set_up_table() {
    QHeaderView* header = table_->horizontalHeader();
    const int digit = fontMetrics().horizontalAdvance('0');
    for (const auto& [column, digits] : {std::pair{SampleTable::Step, 9},
                                         {SampleTable::Split, 9},
                                         {SampleTable::Pass, 9},
                                         {SampleTable::Text, 11},
                                         {SampleTable::Data, 12},
                                         {SampleTable::Margin, 10},
                                         {SampleTable::Loss, 9},
                                         {SampleTable::Reward, 11},
                                         {SampleTable::Kl, 8},
                                         {SampleTable::Prompt, 27},
                                         {SampleTable::Finish, 12},
                                         {SampleTable::Rank, 8}}) {
        header->resizeSection(column, digits * digit);
    }
    header->setSectionResizeMode(SampleTable::Response, QHeaderView::Stretch);
    header->setSortIndicator(SampleTable::Step, Qt::DescendingOrder);
    table_->setSortingEnabled(true);
    header->setSortIndicatorShown(false);  // it would cover a right-aligned title; the titles carry an arrow

    // A header cannot take the keyboard's focus.
    auto* sort = new QAction("Sort by this column", table_);
    sort->setShortcut(Qt::Key_S);
    sort->setShortcutContext(Qt::WidgetShortcut);
    table_->addAction(sort);
    connect(sort, &QAction::triggered, this, [this, header] {
        const int column = std::max(0, table_->currentIndex().column());
        const bool flip =
            header->sortIndicatorSection() == column && header->sortIndicatorOrder() == Qt::DescendingOrder;
        table_->sortByColumn(column, flip ? Qt::AscendingOrder : Qt::DescendingOrder);
    });

    SampleTable* samples = &run_.samples();
    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this, samples](const QModelIndex& row) {
                detail_->show_sample(row.isValid() ? &samples->at(row.row()) : nullptr);
            });
    connect(samples, &SampleTable::modelReset, this, [this] { detail_->show_sample(nullptr); });
    // New rows arrive above the one being read, and must not push it away. Without one, the top stays live.
    connect(samples, &SampleTable::rowsInserted, this, [this] {
        row_before_layout_ = table_->selectionModel()->hasSelection() ? table_->currentIndex().row() : -1;
    });
    connect(samples, &SampleTable::layoutChanged, this, [this] {
        const int before = std::exchange(row_before_layout_, -1);
        if (before < 0) return;
        QScrollBar* bar = table_->verticalScrollBar();
        const int place = bar->value() + table_->currentIndex().row() - before;
        table_->doItemsLayout();
        bar->setValue(place);
    });
}

void SamplesPage::show_step(int step) {
    text_->clear();
    split_->setCurrentIndex(0);
    step_->setText(QString::number(step));
    const SampleTable::Column measure = run_.samples().measure();
    table_->sortByColumn(measure, measure == SampleTable::Loss ? Qt::AscendingOrder : Qt::DescendingOrder);
}

void SamplesPage::focus_filter() {
    text_->setFocus();
    text_->selectAll();
}

void SamplesPage::apply_filter() {
    app::SampleFilter filter{.text = text_->text()};
    if (split_->currentIndex() > 0) filter.held_out = split_->currentIndex() >= 2;
    if (split_->currentData().isValid()) filter.set = split_->currentData().toString();
    if (!step_->text().isEmpty()) filter.step = step_->text().toInt();
    run_.samples().set_filter(filter);
}

void SamplesPage::list_sets() {
    for (const QString& set : run_.samples().sets()) {
        if (split_->count() == 3) split_->addItem("Held out, in no named set", QString(""));
        if (split_->findData(set) < 0) split_->addItem("Held out: " + set, set);
    }
}

void SamplesPage::show_count() {
    list_sets();
    for (int column = 0; column < SampleTable::kColumns; ++column) {
        table_->setColumnHidden(column, !run_.samples().has_use_for(column));
    }
    const int shown = run_.samples().rowCount();
    const int64_t total = run_.samples().total();
    const bool filtered = !text_->text().isEmpty() || !step_->text().isEmpty() || split_->currentIndex() > 0;
    count_->setText((filtered ? QLocale(QLocale::English).toString(shown) + " of " : "") +
                    app::counted(total, "sample"));
    if (shown > 0) {
        notice_->show_content();
    } else if (total > 0 && filtered) {
        notice_->show_notice("No sample matches", "Shorten the text, or clear the step and the split.");
    } else if (total > 0 || run_.is_loading()) {
        notice_->show_notice("Reading the samples…", "They appear in a moment.");
    } else {
        notice_->show_notice("No samples", run_.is_live()
                                               ? "They appear when the first batch has been scored."
                                               : "The run ended before it drew any. The Log tab says why.");
    }
}

}  // namespace reins::ui
