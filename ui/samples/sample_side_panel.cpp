#include "ui/samples/sample_side_panel.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QStackedWidget>
#include <QTabBar>
#include <QTableView>

#include "app/widgets/cell_table.h"
#include "app/widgets/formatting.h"
#include "ui/samples/sample_info_view.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

SampleSidePanel::SampleSidePanel()
    : tabs_(make_tab_bar("sample pages", {"Sample", "Group"})),
      id_(make_label({}, "note")),
      info_(new SampleInfoView),
      members_(new app::CellTable(
          {{"Reward", true}, {"Response"}},
          [this](int row, int column) {
              const app::Sample& member = full_->group.at(row);
              return column == 0 ? app::format_fixed_number(member.reward) : member.response;
          },
          this)),
      group_(make_table("Its group", members_)),
      pages_(new QStackedWidget) {
    setFixedWidth(SampleInfoView::kWidth);
    tabs_->setStyleSheet("QTabBar::tab { padding: 2px 2px 3px 2px; margin-right: 10px; font-weight: 600; }");
    tabs_->setFixedHeight(24);
    id_->setObjectName("sample id");
    id_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    id_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    id_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    group_->horizontalHeader()->resizeSection(0, 70);
    group_->horizontalHeader()->setStretchLastSection(true);
    group_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 7);
    pages_->addWidget(info_);
    pages_->addWidget(group_);
    pages_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    QHBoxLayout* heading = make_row();
    heading->addWidget(tabs_);
    heading->addWidget(id_, 1);
    QVBoxLayout* column = make_column(this, {}, 4);
    column->addLayout(heading);
    column->addWidget(pages_, 1);
    connect(tabs_, &QTabBar::currentChanged, pages_, &QStackedWidget::setCurrentIndex);
    connect(group_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& row) {
                if (row.isValid() && !showing_) emit sample_requested(full_->group.at(row.row()).id);
            });
}

void SampleSidePanel::show_sample(const app::SharedSample& full) {
    const QScopedValueRollback showing(showing_, true);
    const auto ids = [](const app::SharedSample& of) {
        QStringList list;
        for (size_t i = 0; of != nullptr && !of->sample.is_in_pair() && i < of->group.size(); ++i)
            list << of->group[i].id;
        return list;
    };
    const QStringList members = ids(full);
    if (ids(std::exchange(full_, full)) != members) members_->reset(static_cast<int>(members.size()));
    info_->show_sample(full != nullptr ? &full->sample : nullptr);
    id_->setText(full != nullptr ? app::one_line(full->sample.id) : "");
    // Keep the current tab while the next sample loads.
    if (full == nullptr) return;
    group_->selectRow(static_cast<int>(members.indexOf(full->sample.id)));
    tabs_->setTabText(1, QString("Group of %1").arg(members.size()));
    tabs_->setTabVisible(1, members.size() > 1);
}

}  // namespace reins::ui
