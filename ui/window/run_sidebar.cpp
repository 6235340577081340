#include "ui/window/run_sidebar.h"

#include <QListView>
#include <QPainter>
#include <QStyledItemDelegate>

#include "app/run_list.h"
#include "app/wording.h"
#include "ui/parts/basics.h"
#include "ui/parts/mark.h"
#include "ui/window/queue_list.h"

namespace reins::ui {
namespace {

// Two lines: the name and the last reward or loss, over the state and the step.
class RunDelegate : public QStyledItemDelegate {
public:
    RunDelegate(const app::RunList& runs, QObject* parent) : QStyledItemDelegate(parent), runs_(runs) {}

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
        return {0, 2 * option.fontMetrics.height() + 22};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const Colors& c = colors();
        const Status& status = runs_.at(index.row()).status;
        Mark mark = run_mark(status.state);
        if (status.diagnosis && !has_ended(status.state)) mark = {Glyph::Alert, Tone::Warning, mark.word};
        const bool selected = option.state.testFlag(QStyle::State_Selected);
        const bool focused = option.state.testFlag(QStyle::State_HasFocus);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        if (selected || focused || option.state.testFlag(QStyle::State_MouseOver)) {
            painter->setPen(focused ? QPen(c.accent) : selected ? QPen(c.border) : QPen(Qt::NoPen));
            painter->setBrush(selected ? c.surface : blend(c.text, c.sidebar, 0.05));
            painter->drawRoundedRect(QRectF(option.rect).adjusted(0.5, 1.5, -0.5, -1.5), 7, 7);
        }
        const QRect inside = option.rect.adjusted(10, 9, -10, -9);
        const QRect upper(inside.topLeft(), QSize(inside.width(), inside.height() / 2));
        const QRect lower = upper.translated(0, upper.height() + 1);
        constexpr int left = Qt::AlignLeft | Qt::AlignVCenter;
        constexpr int right = Qt::AlignRight | Qt::AlignVCenter;

        const QString reward = status.reward ? app::figure(status.reward) : app::outcome_in_words(status);
        painter->setPen(c.text);
        painter->drawText(upper, right, reward);
        const int room = upper.width() - painter->fontMetrics().horizontalAdvance(reward) - 8;
        painter->setFont(scaled_font(1, QFont::DemiBold));
        painter->drawText(upper, left,
                          painter->fontMetrics().elidedText(index.data().toString(), Qt::ElideMiddle, room));

        paint_glyph(*painter, QRectF(lower.left() - 1, lower.top(), 12, lower.height()), mark.glyph,
                    color(mark.tone));
        painter->setFont(scaled_font(0.92));
        painter->setPen(c.muted);
        painter->drawText(lower.adjusted(15, 0, 0, 0), left, mark.word);
        painter->drawText(lower, right, QString("%1 / %2").arg(status.step).arg(status.steps));
        painter->restore();
    }

private:
    const app::RunList& runs_;
};

}  // namespace

RunSidebar::RunSidebar(app::RunList& runs, app::RunQueue& queue) : runs_(runs), list_(new QListView) {
    setProperty("role", "sidebar");
    setFixedWidth(224);
    setFocusProxy(list_);
    QPushButton* new_run = make_button("New run");
    new_run->setObjectName("new run");
    new_run->setIcon(glyph_icon(Glyph::Plus));
    new_run->setToolTip("Ctrl+N");
    list_->setProperty("role", "runs");
    list_->setObjectName("runs");
    list_->setAccessibleName("Runs");
    list_->setModel(&runs);
    list_->setItemDelegate(new RunDelegate(runs, this));
    list_->setUniformItemSizes(true);
    list_->viewport()->setAttribute(Qt::WA_Hover);
    QLabel* empty = make_paragraph("Runs that you start appear here.", "note");
    empty->setContentsMargins(10, 4, 10, 0);
    QLabel* reward_title = make_label("Reward", "note");
    QHBoxLayout* titles = make_row(nullptr, {10, 12, 10, 0});
    titles->addWidget(make_label("Runs", "note"), 1);
    titles->addWidget(reward_title);

    QVBoxLayout* column = make_column(this, {10, 14, 10, 8}, 4);
    column->addWidget(new_run);
    column->addLayout(titles);
    column->addWidget(empty);
    column->addWidget(list_, 1);
    column->addWidget(new QueueList(queue));
    reward_title->hide();

    connect(new_run, &QPushButton::clicked, this, &RunSidebar::new_run_wanted);
    connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& now) {
                if (now.isEmpty()) return;
                const QString folder = runs_.at(now.front().top()).folder;
                if (folder != shown_) emit run_chosen(folder);
            });
    connect(&runs, &app::RunList::modelReset, this, [this, empty, reward_title] {
        empty->setVisible(runs_.rowCount() == 0);
        reward_title->setVisible(runs_.rowCount() > 0);
        mark_shown(shown_);
    });
}

void RunSidebar::mark_shown(const QString& folder) {
    shown_ = folder;
    list_->selectionModel()->setCurrentIndex(runs_.find(shown_), QItemSelectionModel::ClearAndSelect);
}

}  // namespace reins::ui
