// A table of the shown run and the overlaid runs: their eval and headline metrics, and the settings that
// differ.
#pragma once

#include <QAbstractTableModel>
#include <QHash>
#include <QStringList>
#include <optional>
#include <vector>

namespace reins::app {

class CurveView;

// Qt::UserRole is the value to sort by. Keeps its own copy of the cell texts, because it is notified only
// after a run has been removed.
class RunComparison : public QAbstractTableModel {
    Q_OBJECT

public:
    explicit RunComparison(const CurveView& view, QObject* parent = nullptr);

    // Empty for the shown run, which is the first row.
    std::optional<int> style_index(int row) const { return rows_.at(row).style_index; }
    const QStringList& differing_keys() const { return keys_; }
    int first_setting_column() const { return 1 + static_cast<int>(metrics_.size()); }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Row {
        std::optional<int> style_index;
        QHash<QString, QString> settings;
        QString name;
        QString note;  // why its curves are missing
        QStringList metric_texts;
        QVariantList metric_values;
    };

    void refresh();
    QStringList metrics_to_show() const;
    void list_runs();
    void read_values();
    void update_values();

    const CurveView& view_;
    bool stale_ = true;
    std::vector<Row> rows_;
    QStringList metrics_;
    QStringList keys_;
};

}  // namespace reins::app
