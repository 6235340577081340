// The ledger of prompts as a table. It holds the order of all prompts, and fetches a row's text and history
// when the row is first shown.
#pragma once

#include <QAbstractTableModel>
#include <deque>
#include <unordered_map>

#include "app/samples/live_query.h"
#include "schema/replies/ledger_replies.h"

namespace reins::app {

// "Always solved"
QString prompt_class_title(index::PromptClass prompt_class);
// One sentence.
QString prompt_class_definition(index::PromptClass prompt_class);

class PromptTable : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Row, Prompt, Class, History, First, Last, Solved, Visits, kColumns };

    PromptTable(SampleService& service, QObject* parent);

    const index::LedgerRequest& request() const { return request_; }
    void set_request(index::LedgerRequest request);
    // The reply that the rows are from. Empty at first.
    const index::LedgerReply& ledger() const { return ledger_; }
    // The rows do not reflect request() yet.
    bool is_searching() const { return is_searching_; }
    QString failure() const { return list_.failure().isEmpty() ? failure_ : list_.failure(); }
    void retry();
    // Nothing is requested while the table is hidden.
    void set_visible(bool visible);
    // New samples do not reorder a frozen table, so a selection stays what it is.
    void set_frozen(bool frozen);
    bool is_behind() const;

    // Null until it has been fetched, which this call starts.
    const index::LedgerPrompt* at(int row) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& cell, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    void sort(int column, Qt::SortOrder order) override;

signals:
    // ledger(), is_searching() or failure() changed.
    void changed();

private:
    struct Fetched {
        bool is_current = false;  // an outdated prompt is shown until it is fetched again
        std::optional<index::LedgerPrompt> prompt;
    };

    void pause_if_idle();
    void show_ledger(index::LedgerReply ledger);
    void fetch_missing();

    SampleService& service_;
    LiveQuery list_;
    index::LedgerRequest request_;
    index::LedgerReply ledger_;
    std::unordered_map<int64_t, Fetched> fetched_;  // by id
    mutable std::deque<int> missing_;               // rows
    mutable QTimer fetch_timer_;
    SampleService::RequestId fetch_ = 0;
    QString failure_;
    bool is_searching_ = true;
    bool is_visible_ = false;
    bool is_frozen_ = false;
};

}  // namespace reins::app
