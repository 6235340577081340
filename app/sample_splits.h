// A run's curves split by a column of its samples: for each value, the mean of each figure at each step.
#pragma once

#include <QObject>
#include <map>

#include "app/metric_history.h"

namespace reins::app {

inline constexpr int kMostSplitValues = 12;
// What the two passes are split by, as if it were a column.
inline const QString kPassColumn = "pass";

struct SplitColumn {
    QString name;
    QString refusal;  // why it cannot split the curves; empty if it can

    bool operator==(const SplitColumn&) const = default;
};

// Every column that could be chosen is summed as the samples arrive, so a choice costs nothing.
class SampleSplits : public QObject {
    Q_OBJECT

public:
    using Drawn = std::vector<std::pair<QString, QStringList>>;

    using QObject::QObject;

    // Starts again for a run with these drawn columns. The first is the choice until another is made.
    void reset(Drawn drawn);
    void add(const std::vector<Sample>& samples);
    // Empty for none.
    void choose(const QString& column);

    const std::vector<SplitColumn>& columns() const { return columns_; }
    // Empty while the chosen column cannot split the curves.
    const QString& column() const { return column_; }
    // The one to show beside each sample: that column, else the first drawn one. Never the pass.
    QString telling_column() const;
    // In the order of the draw, else sorted.
    const QStringList& values() const { return values_; }
    int64_t samples_without_value() const;

    // Whether the samples have the figure behind this metric.
    bool splits(const QString& metric) const;
    // `metric` may start with "eval/". The last point moves until all of its step's samples are in.
    const Series& series(const QString& value, const QString& metric) const;

signals:
    // Another column, or other values or columns to choose from. New points alone do not count.
    void changed();

private:
    struct Means {
        Series series;
        int count = 0;  // in the last point
    };
    using Figures = std::vector<std::pair<QString, double>>;
    struct Tally {
        std::map<QString, std::map<QString, Means>> by_value;
        int64_t samples = 0;
        QString refusal;
    };

    void count(const SampleColumn& column, int step, const Figures& figures);
    QStringList ordered_values(const QString& column) const;
    void settle();

    Drawn drawn_;
    std::map<QString, Tally> tallies_;
    int64_t samples_ = 0;
    std::optional<QString> chosen_;
    std::vector<SplitColumn> columns_;
    QString column_;
    QStringList values_;
};

}  // namespace reins::app
