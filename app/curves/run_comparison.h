// The shown run and the overlaid ones as a table: their leading metrics, and the settings that differ.
#pragma once

#include <QAbstractTableModel>
#include <QHash>
#include <QStringList>
#include <optional>
#include <vector>

namespace reins::app {

class CurveView;

// It keeps its own texts, since it is told of a run that goes only afterwards.
class RunComparison : public QAbstractTableModel {
    Q_OBJECT

public:
    explicit RunComparison(const CurveView& view, QObject* parent = nullptr);

    // Empty for the shown run, which is the first row.
    std::optional<int> place(int row) const { return rows_.at(row).place; }
    const QStringList& differing_keys() const { return keys_; }
    int first_setting_column() const { return 1 + static_cast<int>(metrics_.size()); }

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Row {
        std::optional<int> place;
        QHash<QString, QString> settings;
        QString name;
        QString note;  // why its curves are missing
        QStringList figures;
    };

    void refresh();
    void list_runs();
    void take_figures();

    const CurveView& view_;
    bool stale_ = true;
    std::vector<Row> rows_;
    QStringList metrics_;
    QStringList keys_;
};

}  // namespace reins::app
