// A run's samples as a table. The sample service filters and sorts; only the rows near those in view are
// held.
#pragma once

#include <QAbstractTableModel>
#include <map>

#include "app/run/run_records.h"
#include "app/samples/live_query.h"
#include "app/samples/sample_search.h"

namespace reins::app {

inline constexpr int kMostHeldRows = 2000;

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
        Length,
        Prompt,
        Response,
        Finish,
        Rank,
        kColumns
    };

    explicit SampleTable(SampleService& service);

    void set_filter(const SampleFilter& filter);
    const SampleFilter& filter() const { return filter_; }
    // Fills the Data column from the samples' column of this name.
    void show_data_column(const QString& name);
    // Most runs have no use for some.
    bool has_use_for(int column) const;
    // What makes a sample good: a high Reward, a high Margin or a low Loss.
    Column measure() const;

    // What the rows show. It lags behind the filter and the order while is_searching().
    const SampleSearch& shown() const { return shown_; }
    bool is_searching() const { return is_fresh_ && failure_.isEmpty(); }
    // Why rows are missing. Empty if none are.
    const QString& failure() const { return failure_; }
    void retry();
    // Of the run when the rows were arranged, whether they match or not.
    int64_t total() const { return shown_.upto.value_or(0); }
    // With its texts cut. Null until it has been fetched, which this starts.
    const Sample* at(int row) const;

    // These two tell what must stay in place as new samples come. -1 selects none.
    void set_rows_in_view(int first, int last);
    void select(int row);
    // It stays selected through another order or filter, if it passes. Null for none, or none fetched yet.
    const Sample* selected() const { return selected_ ? &*selected_ : nullptr; }
    int selected_row() const { return selected_row_; }
    // Selects the sample with this Sample::place, and brings it into view.
    void seek(int64_t place);
    // No new samples come in while it is held, and they come seldom while nobody looks.
    void set_held(bool held);
    void set_watched(bool watched);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

signals:
    // The rows, is_searching() or failure() changed.
    void arranged();
    // After a reset or new rows: the row that now belongs at the top of the view.
    void top_moved(int row);
    void selected_changed();

private:
    struct Page;
    // A row that stays in place, by its sample's place in the run.
    struct Anchor {
        int row = -1;
        int64_t place = -1;
    };

    static Page to_page(const Json& reply);
    SampleSearch wanted() const;
    void search_afresh();
    Json next_request();
    Anchor view_anchor() const;
    void take_arrangement(Page page);
    void start_over(Page page);
    void grow(Page page);
    void insert_rows(int before, int count);
    void fetch_missing();
    void keep_rows(Page& page);
    void drop_fetches();
    void fail(const QString& why);

    SampleService& service_;
    StandingQuestion arrangement_;
    SampleFilter filter_;
    int sort_column_ = Step;
    Qt::SortOrder sort_order_ = Qt::DescendingOrder;
    QString data_column_;
    bool is_fresh_ = true;  // the next arrangement replaces the rows, rather than adding to them
    bool held_ = false;
    QString failure_;

    SampleSearch shown_;
    int row_count_ = 0;
    std::map<int, Sample> rows_;
    mutable QList<int> missing_;  // blocks of rows, the last wanted at the end
    mutable QTimer fetch_timer_;
    SampleService::Ticket fetch_ticket_ = 0;

    int first_in_view_ = 0;
    int last_in_view_ = 0;
    int selected_row_ = -1;
    std::optional<Sample> selected_;
    std::optional<int64_t> sought_;
    Anchor asked_selection_;  // as they were when the arrangement on its way was asked for
    Anchor asked_view_;
};

// "chosen", "rejected", "given" or "generated"
QString origin_in_words(Origin origin);
// "cut off" for "length", and so on.
QString finish_in_words(const QString& finish);
QString finish_in_words(const Sample& sample);

}  // namespace reins::app
