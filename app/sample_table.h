// A run's samples as a table, filtered and sorted off the UI thread.
#pragma once

#include <QAbstractTableModel>
#include <QHash>
#include <map>
#include <memory>

#include "app/run_records.h"

namespace reins::app {

struct SampleFilter {
    QString text;  // in the prompt, the response or a column, in any letter case
    std::optional<bool> held_out;
    std::optional<int> step;

    bool accepts(const Sample& sample) const;
    bool operator==(const SampleFilter&) const = default;
};

struct StepExtremes {
    const Sample* best = nullptr;
    const Sample* worst = nullptr;
};

class SampleTable : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Step, Split, Pass, Data, Reward, Kl, Prompt, Response, Finish, Rank, kColumns };

    using QAbstractTableModel::QAbstractTableModel;
    ~SampleTable() override;

    void append(std::vector<Sample> samples);
    void clear();
    void set_filter(const SampleFilter& filter);
    // Fills the Data column from the samples' column of this name.
    void show_data_column(const QString& name);

    // Pass and Data are of no use to most runs.
    bool has_use_for(int column) const;
    // The record of the sample's other pass. Null if there is none, or none yet.
    const Sample* other_pass(const Sample& sample) const;
    // Whether shown or not. A sample stays where it is until clear().
    int64_t total() const { return total_; }
    const Sample& at(int row) const { return *rows_.at(row); }
    // Of the scored training samples; of the held-out ones at step 0, which has no others.
    StepExtremes extremes(int step) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

signals:
    // The rows now reflect the samples, the filter and the order.
    void arranged();

private:
    using Rows = std::vector<const Sample*>;

    void release_chunks();
    void arrange();
    void show_rows(Rows rows);

    // Never changed once added, so that a background sort can share them.
    std::vector<std::shared_ptr<const std::vector<Sample>>> chunks_;
    std::map<int, StepExtremes> extremes_;
    QHash<QString, const Sample*> passes_;  // by id, with two passes
    QString data_column_;
    int64_t total_ = 0;
    Rows rows_;
    SampleFilter filter_;
    int sort_column_ = Step;
    Qt::SortOrder sort_order_ = Qt::DescendingOrder;
    int generation_ = 0;  // rises when rows may vanish; an arrangement of an older one is dropped
    int shown_generation_ = 0;
    bool arranging_ = false;
    bool stale_ = false;
};

// "cut off" for "length", and so on.
QString finish_in_words(const Sample& sample);

}  // namespace reins::app
