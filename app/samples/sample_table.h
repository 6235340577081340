// A table model of a run's samples. The sample service filters and sorts; only rows near the viewport are
// cached.
#pragma once

#include <QAbstractTableModel>
#include <QStringList>
#include <map>

#include "app/run/run_records.h"
#include "app/samples/live_query.h"
#include "app/samples/sample_search.h"

namespace reins::app {

inline constexpr int kMaxCachedRows = 2000;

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
        Turns,
        Calls,
        Prompt,
        Response,
        Finish,
        Rank,
        kColumns  // a column for each named reward follows
    };

    explicit SampleTable(SampleService& service);

    void set_filter(const SampleFilter& filter);
    const SampleFilter& filter() const { return filter_; }
    // Fills the Data column from the samples' column of this name.
    void show_data_column(const QString& name);
    // Most runs leave some columns empty.
    bool is_column_relevant(int column) const;
    // What makes a sample good: a high Reward, a high Margin or a low Loss.
    Column measure() const;

    bool is_newest_first() const { return sort_column_ == Step && sort_order_ == Qt::DescendingOrder; }

    // The search that produced the current rows. It lags behind the filter and sort order while
    // is_searching().
    const SampleSearch& shown() const { return shown_; }
    bool is_searching() const { return needs_reset_ && failure_.isEmpty(); }
    // Why rows are missing. Empty if none are.
    const QString& failure() const { return failure_; }
    void retry();
    // The run's sample count when the rows were last updated, whether or not they match the filter.
    int64_t total() const { return shown_.upto.value_or(0); }
    // Its texts are truncated. For a row that is not cached, starts a fetch and returns null.
    const Sample* at(int row) const;

    // The viewport and the selection stay in place as new samples arrive. Row -1 clears the selection.
    void set_rows_in_view(int first, int last);
    void select(int row);
    // The selection survives a new sort order or a filter that it matches. Null if nothing is selected, or
    // the row is not fetched yet.
    const Sample* selected() const { return selected_ ? &*selected_ : nullptr; }
    int selected_row() const { return selected_row_; }
    // Selects the sample with this Sample::ordinal and scrolls to it.
    void seek(int64_t ordinal);
    // New samples are not added while frozen, and are added less often while the table is hidden.
    void set_frozen(bool frozen);
    void set_visible(bool visible);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

signals:
    // The rows, is_searching() or failure() changed.
    void results_changed();
    // After a reset or new rows: the row that now belongs at the top of the view.
    void top_moved(int row);
    void selected_changed();

private:
    struct Page;
    // A row that stays in place, identified by its sample's ordinal.
    struct Anchor {
        int row = -1;
        int64_t ordinal = -1;
    };

    static Page to_page(const index::PageReply& reply);
    SampleSearch requested_search() const;
    void add_reward_columns();
    void restart_search();
    index::PageRequest next_request();
    Anchor view_anchor() const;
    void on_query_result(Page page);
    void reset_rows(Page page);
    void grow(Page page);
    void insert_rows(int before, int count);
    void fetch_missing();
    void cache_rows(Page& page);
    void cancel_fetches();
    void fail(const QString& why);

    SampleService& service_;
    LiveQuery query_;
    SampleFilter filter_;
    int sort_column_ = Step;
    Qt::SortOrder sort_order_ = Qt::DescendingOrder;
    QString data_column_;
    QStringList rewards_;
    bool needs_reset_ = true;  // the next result replaces the rows instead of adding to them
    bool frozen_ = false;
    QString failure_;

    SampleSearch shown_;
    int row_count_ = 0;
    std::map<int, Sample> rows_;
    mutable QList<int> missing_;  // blocks of rows to fetch, most recently requested last
    mutable QTimer fetch_timer_;
    SampleService::RequestId fetch_id_ = 0;

    int first_in_view_ = 0;
    int last_in_view_ = 0;
    int selected_row_ = -1;
    std::optional<Sample> selected_;
    std::optional<int64_t> seek_target_;
    Anchor requested_selection_;  // both as they were when the request in flight was sent
    Anchor requested_view_;
};

// "chosen", "rejected", "given" or "generated"
QString format_origin(Origin origin);
// "truncated" for "length", and so on.
QString format_finish_reason(const QString& finish);
QString format_finish_reason(const Sample& sample);

}  // namespace reins::app
