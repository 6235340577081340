// What the policy has begun to say, and how that is rewarded, as a table.
#pragma once

#include <QAbstractTableModel>
#include <vector>

#include "app/samples/live_query.h"
#include "app/samples/sample_search.h"

namespace reins::app {

struct RisingPhrase {
    QString text;
    double early = 0;  // shares of the responses
    double late = 0;
    std::optional<double> reward_with;
    std::optional<double> reward_without;
};

class RisingPhrases : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Phrase, Shares, Rewards, kColumns };

    explicit RisingPhrases(SampleService& service);

    // The service is asked only while somebody looks.
    void set_watched(bool watched);
    const RisingPhrase& at(int row) const { return finding_.phrases.at(row); }
    // What was compared, or why there is no phrase.
    QString state_in_words() const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role = Qt::DisplayRole) const override;

signals:
    void state_changed();

private:
    struct Finding {
        std::vector<RisingPhrase> phrases;
        Bounds early;  // steps; open if there are too few
        Bounds late;
    };

    static Finding to_finding(const Json& reply);
    void pause_or_ask();

    SampleService& service_;
    StandingQuestion question_;
    Finding finding_;
    bool watched_ = false;
    bool answered_ = false;
};

}  // namespace reins::app
