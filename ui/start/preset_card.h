// The list of presets, with what the selected one teaches and the buttons that start or edit it.
#pragma once

#include <QFrame>
#include <optional>
#include <vector>

#include "app/start/first_start.h"

class QLabel;
class QPushButton;
class QTableView;

namespace reins::app {
class CellTable;
}

namespace reins::ui {

class PresetCard : public QFrame {
    Q_OBJECT

public:
    PresetCard();

signals:
    void start_requested(const QString& preset);
    void edit_requested(const QString& preset);

protected:
    // Asks which models are cached, since a run may have downloaded some.
    void showEvent(QShowEvent* event) override;

private:
    QString cell(int row, int column) const;
    void show_presets();
    void show_selected();
    QString selected_name() const;

    std::vector<app::ListedPreset> presets_;
    std::optional<std::vector<CachedModel>> cached_;
    app::CellTable* model_;
    QTableView* table_;
    QLabel* teaches_;
    QPushButton* start_;
    QPushButton* edit_;
};

}  // namespace reins::ui
