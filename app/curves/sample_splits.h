// A run's curves split by a sample column: for each of the column's values, each metric's mean per step.
#pragma once

#include <QObject>
#include <map>

#include "app/curves/series.h"
#include "app/samples/live_query.h"

namespace reins::app {

inline constexpr int kMaxSplitValues = 12;
// A pseudo-column that splits first-pass from second-pass samples.
inline const QString kPassColumn = "pass";

struct SplitColumn {
    QString name;
    QString unusable_reason;  // why it cannot split the curves; empty if it can

    bool operator==(const SplitColumn&) const = default;
};

// The sample service computes the means, so a choice takes effect only when the service replies.
class SampleSplits : public QObject {
    Q_OBJECT

public:
    using Drawn = std::vector<std::pair<QString, QStringList>>;

    explicit SampleSplits(SampleService& service);

    // The run's `data.draw` columns. The first is selected by default.
    void set_drawn(Drawn drawn);
    // An empty name turns the split off.
    void choose(const QString& column);

    const std::vector<SplitColumn>& columns() const { return columns_; }
    // Empty while the chosen column cannot split the curves.
    const QString& column() const { return column_; }
    // The column to show beside each sample: column(), else the first `data.draw` column. Never kPassColumn.
    QString label_column() const;
    // In `data.draw` order for a drawn column, otherwise sorted.
    const QStringList& values() const { return values_; }
    int64_t samples_without_value() const { return means_.missing; }
    // How many steps each point averages: 1, unless the run is long.
    int steps_per_point() const { return means_.bin_width; }

    // Whether the samples have the values needed to split this metric.
    bool splits(const QString& metric) const;
    // `metric` may start with "eval/". The last point changes until all samples of its step have arrived.
    const Series& series(const QString& value, const QString& metric) const;

signals:
    // The column, its values, the available columns or existing points changed.
    void changed();
    // The series grew, or their last point changed.
    void extended();

private:
    struct Means {
        std::map<QString, std::map<QString, Series>> by_value;
        int64_t missing = 0;
        int bin_width = 1;
    };

    static Means to_means(const index::SplitsReply& reply, bool by_pass);
    QString unusable_reason(const index::ColumnFacts& column) const;
    void update_selection();
    void set_means(const QString& column, Means means);

    SampleService& service_;
    LiveQuery query_;
    Drawn drawn_;
    std::optional<QString> chosen_;
    std::vector<SplitColumn> columns_;
    std::map<QString, QString> rejected_;  // columns that the service rejected, with the reason
    QString requested_;
    QString column_;
    QStringList values_;
    Means means_;
};

}  // namespace reins::app
