#include "ui/log/log_page.h"

#include <QHeaderView>
#include <QPlainTextEdit>
#include <QScrollBar>
#include <QStackedWidget>
#include <QStyledItemDelegate>
#include <QTableView>

#include "app/run/attached_run.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/growing_text.h"

namespace reins::ui {
namespace {

// Adds an icon to each event type, so that the important ones stand out.
class EventTypeDelegate : public QStyledItemDelegate {
public:
    EventTypeDelegate(const app::EventTable& events, QObject* parent)
        : QStyledItemDelegate(parent), events_(events) {}

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        const QString& type = option->text;
        option->features |= QStyleOptionViewItem::HasDecoration;
        option->decorationSize = {14, 14};
        option->icon = events_.is_fatal(index.row()) ? make_icon(Icon::Cross, ColorRole::Danger)
                       : type == "warning" || type == "diagnosis" || type == "alert"
                           ? make_icon(Icon::Alert, ColorRole::Warning)
                       : type == "checkpoint" ? make_icon(Icon::Flag, ColorRole::Muted)
                                              : make_icon(Icon::Right, ColorRole::Muted);
    }

private:
    const app::EventTable& events_;
};

}  // namespace

LogPage::LogPage(app::AttachedRun& run)
    : run_(run),
      source_(new ComboBox),
      views_(new QStackedWidget),
      events_(make_table("Events", &run.events())),
      output_(make_text_view("Rank output")) {
    source_->addItem("Events");
    source_->setObjectName("log source");
    source_->setAccessibleName("Which log");
    output_->setFont(fixed_font());
    output_->setPlaceholderText("This rank has written nothing. Its warnings and errors would appear here.");

    const int digit = fontMetrics().horizontalAdvance('0');
    QHeaderView* header = events_->horizontalHeader();
    header->resizeSection(app::EventTable::Time, 18 * digit);
    header->resizeSection(app::EventTable::Step, 9 * digit);
    header->resizeSection(app::EventTable::Type, 15 * digit);
    header->setStretchLastSection(true);
    events_->setItemDelegateForColumn(app::EventTable::Type, new EventTypeDelegate(run.events(), this));
    // The table scrolls to new events, unless the user has scrolled up.
    QScrollBar* bar = events_->verticalScrollBar();
    connect(bar, &QScrollBar::valueChanged, this,
            [this, bar](int at) { at_last_event_ = at == bar->maximum(); });
    connect(bar, &QScrollBar::rangeChanged, this, [this, bar] {
        if (at_last_event_) bar->setValue(bar->maximum());
    });
    // A long event is elided in its cell and tool tips need a mouse, so the selected event is also shown in
    // full.
    auto* selected = new GrowingText(10);
    make_read_only(selected, "Selected event");
    connect(events_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this, selected](const QModelIndex& row) {
                selected->setPlainText(row.isValid() ? run_.events().at(row.row()).text : "");
                selected->setVisible(row.isValid());
            });
    connect(&run, &app::AttachedRun::rewound, selected, &QWidget::hide);

    auto* event_view = new QWidget;
    QVBoxLayout* event_column = make_column(event_view);
    event_column->addWidget(events_, 1);
    event_column->addWidget(selected);
    selected->hide();
    views_->addWidget(event_view);
    views_->addWidget(output_);
    QVBoxLayout* column = make_column(this, {kPageMargin, kGap, kPageMargin, 16});
    column->addWidget(source_, 0, Qt::AlignLeft);
    column->addWidget(views_, 1);
    setFocusProxy(source_);

    connect(source_, &QComboBox::currentIndexChanged, this, [this] {
        output_->clear();
        show_source();
    });
    connect(&run, &app::AttachedRun::log_read, this, &LogPage::show_output);
    connect(&run, &app::AttachedRun::status_changed, this, &LogPage::list_ranks);
}

void LogPage::list_ranks() {
    const size_t ranks = run_.status() ? run_.status()->ranks.size() : 0;
    for (size_t rank = source_->count() - 1; rank < ranks; ++rank) {
        source_->addItem(QString("Output of rank %1").arg(rank));
    }
}

void LogPage::show_rank(int rank) {
    source_->setCurrentIndex(rank + 1);
}

void LogPage::show_source() {
    const int rank = source_->currentIndex() - 1;
    views_->setCurrentIndex(rank < 0 ? 0 : 1);
    run_.follow_log(rank >= 0 && isVisible() ? std::optional(rank) : std::nullopt);
}

void LogPage::show_output(const QString& text) {
    QScrollBar* bar = output_->verticalScrollBar();
    const int position = bar->value();
    const bool at_end = position == bar->maximum();
    output_->setPlainText(text);
    bar->setValue(at_end ? bar->maximum() : position);
}

void LogPage::showEvent(QShowEvent* /*event*/) {
    show_source();
}

void LogPage::hideEvent(QHideEvent* /*event*/) {
    run_.follow_log(std::nullopt);
}

}  // namespace reins::ui
