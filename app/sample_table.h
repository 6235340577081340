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
    std::optional<QString> set;  // empty for samples of no named set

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
    enum Column {
        Step,
        Split,
        Pass,
        Text,
        Data,
        Margin,
        Reward,
        Loss,
        Kl,
        Prompt,
        Response,
        Finish,
        Rank,
        kColumns
    };

    using QAbstractTableModel::QAbstractTableModel;
    ~SampleTable() override;

    void append(std::vector<Sample> samples);
    void clear();
    void set_filter(const SampleFilter& filter);
    // Fills the Data column from the samples' column of this name.
    void show_data_column(const QString& name);

    // Most runs have no use for some.
    bool has_use_for(int column) const;
    // The record of the sample's other pass. Null if there is none, or none yet.
    const Sample* other_pass(const Sample& sample) const;
    // The other text of its pair, likewise.
    const Sample* partner(const Sample& sample) const;
    // The named held-out sets, in order of first appearance.
    const QStringList& sets() const { return seen_.sets; }
    // What makes a sample good: a high Reward, a high Margin or a low Loss.
    Column measure() const { return seen_.pairs ? Margin : seen_.examples ? Loss : Reward; }
    // Whether shown or not. A sample stays where it is until clear().
    int64_t total() const { return total_; }
    const Sample& at(int row) const { return *rows_.at(row); }
    // By measure(), of the training samples; at step 0, which has none, of those held out in no named set.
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

    struct Seen {
        bool generations = false;
        bool examples = false;
        bool pairs = false;
        bool rewards = false;
        bool kl = false;
        QStringList sets;
    };

    void take_note_of(const Sample& sample);
    void release_chunks();
    void arrange();
    void show_rows(Rows rows);

    // Never changed once added, so that a background sort can share them.
    std::vector<std::shared_ptr<const std::vector<Sample>>> chunks_;
    std::map<int, StepExtremes> extremes_;
    QHash<QString, const Sample*> passes_;  // by id, with two passes
    QHash<QString, const Sample*> pair_texts_;
    Seen seen_;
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

// "chosen", "rejected", "given" or "generated"
QString origin_in_words(Origin origin);
// "cut off" for "length", and so on.
QString finish_in_words(const Sample& sample);

}  // namespace reins::app
