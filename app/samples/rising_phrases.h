// A table of phrases that became more frequent during training, with their rewards.
#pragma once

#include <QAbstractTableModel>
#include <vector>

#include "app/samples/live_query.h"
#include "app/samples/sample_search.h"

namespace reins::app {

class RisingPhrases : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Phrase, Fractions, Rewards, kColumns };

    explicit RisingPhrases(SampleService& service);

    // The service is queried only while the table is visible.
    void set_visible(bool visible);
    const index::RisingPhrase& at(int row) const { return result_.phrases.at(row); }
    // Which steps were compared, or why there are no phrases.
    QString status_text() const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;

signals:
    void state_changed();

private:
    void update_paused();

    SampleService& service_;
    LiveQuery query_;
    index::RisingReply result_;
    bool visible_ = false;
    bool has_result_ = false;
};

}  // namespace reins::app
