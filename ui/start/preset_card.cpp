#include "ui/start/preset_card.h"

#include <QHeaderView>
#include <QTableView>
#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/widgets/cell_table.h"
#include "app/widgets/formatting.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"

namespace reins::ui {

PresetCard::PresetCard()
    : model_(new app::CellTable(
          {{"Preset"}, {"Name"}, {"Algorithm"}, {"Download", true}},
          [this](int row, int column) { return cell(row, column); }, this)),
      table_(make_table("presets", model_)),
      teaches_(make_paragraph("Reading the presets…")),
      start_(make_button("Start", "primary")),
      edit_(make_button("Edit first")) {
    setProperty("role", "card");
    table_->setProperty("role", "bare");
    table_->setAlternatingRowColors(false);
    table_->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    table_->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
    table_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
    teaches_->setAlignment(Qt::AlignTop);
    teaches_->setMinimumHeight(2 * fontMetrics().lineSpacing() + 2);
    start_->setObjectName("start preset");
    start_->setIcon(make_icon(Icon::Play, ColorRole::OnAccent));
    edit_->setObjectName("edit preset");
    QHBoxLayout* buttons = make_row();
    buttons->addWidget(start_);
    buttons->addWidget(edit_);
    buttons->addStretch();
    QVBoxLayout* column = make_column(this, {18, 14, 18, 16}, 8);
    column->addWidget(make_label("Try a preset", "heading"));
    column->addWidget(table_);
    column->addWidget(teaches_, 1);
    column->addLayout(buttons);
    start_->hide();
    edit_->hide();

    connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            &PresetCard::show_selected);
    connect(table_, &QTableView::activated, this, [this] { start_->setFocus(); });
    connect(start_, &QPushButton::clicked, this, [this] { emit start_requested(selected_name()); });
    connect(edit_, &QPushButton::clicked, this, [this] { emit edit_requested(selected_name()); });
    app::in_background(
        this, app::list_presets,
        [this](std::vector<app::ListedPreset> listed) {
            presets_ = std::move(listed);
            show_presets();
        },
        [this](const QString& message) {
            teaches_->setText("The presets cannot be read. Install Reins again. " + message);
        });
}

void PresetCard::showEvent(QShowEvent* /*event*/) {
    new app::BackendCall(this, {"models", "--json"}, [this](const app::BackendReply& reply) {
        cached_ = reply.read<std::vector<CachedModel>>().value_or(std::vector<CachedModel>());
        show_presets();
    });
}

QString PresetCard::cell(int row, int column) const {
    const app::ListedPreset& preset = presets_.at(row);
    if (column == 0) return app::qt(preset.title) + (row == 0 ? "  ·  recommended" : "");
    if (column == 1) return app::qt(preset.name);
    if (column == 2) return app::qt(preset.algorithm);
    if (preset.download_mb.empty()) return "none";
    if (!cached_) return "…";
    const int64_t bytes = app::bytes_to_download(preset, *cached_);
    return bytes == 0 ? "cached" : app::format_size(bytes);
}

void PresetCard::show_presets() {
    if (presets_.empty()) return;
    const int selected = std::max(0, table_->currentIndex().row());
    model_->reset(static_cast<int>(presets_.size()));
    table_->setFixedHeight(table_->horizontalHeader()->sizeHint().height() +
                           table_->verticalHeader()->length() + 2 * table_->frameWidth());
    table_->selectionModel()->setCurrentIndex(
        model_->index(selected, 0), QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void PresetCard::show_selected() {
    const int row = table_->currentIndex().row();
    if (row < 0) return;
    teaches_->setText(app::qt(presets_.at(row).teaches));
    start_->setText("Start " + selected_name());
    start_->show();
    edit_->show();
}

QString PresetCard::selected_name() const {
    return app::qt(presets_.at(std::max(0, table_->currentIndex().row())).name);
}

}  // namespace reins::ui
