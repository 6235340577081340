// A run's curves split by a column of its samples: for each value, the mean of each figure at each step.
#pragma once

#include <QObject>
#include <map>

#include "app/curves/series.h"
#include "app/samples/live_query.h"

namespace reins::app {

inline constexpr int kMostSplitValues = 12;
// What the two passes are split by, as if it were a column.
inline const QString kPassColumn = "pass";

struct SplitColumn {
    QString name;
    QString refusal;  // why it cannot split the curves; empty if it can

    bool operator==(const SplitColumn&) const = default;
};

// The sample service has the means. A choice takes effect when it has answered.
class SampleSplits : public QObject {
    Q_OBJECT

public:
    using Drawn = std::vector<std::pair<QString, QStringList>>;

    explicit SampleSplits(SampleService& service);

    // The run's drawn columns. The first is the choice until another is made.
    void set_drawn(Drawn drawn);
    // Empty for none.
    void choose(const QString& column);

    const std::vector<SplitColumn>& columns() const { return columns_; }
    // Empty while the chosen column cannot split the curves.
    const QString& column() const { return column_; }
    // The one to show beside each sample: that column, else the first drawn one. Never the pass.
    QString telling_column() const;
    // In the order of the draw, else sorted.
    const QStringList& values() const { return values_; }
    int64_t samples_without_value() const { return means_.without; }
    // A point is the mean over so many steps: 1, unless the run is long.
    int steps_in_a_point() const { return means_.width; }

    // Whether the samples have the figure behind this metric.
    bool splits(const QString& metric) const;
    // `metric` may start with "eval/". The last point moves until all of its step's samples are in.
    const Series& series(const QString& value, const QString& metric) const;

signals:
    // Another column, other values or columns to choose from, or other points than before.
    void changed();
    // Series have grown, or moved their last point.
    void extended();

private:
    struct Means {
        std::map<QString, std::map<QString, Series>> by_value;
        int64_t without = 0;
        int width = 1;
    };

    static Means to_means(const Json& reply, bool by_pass);
    QString refusal(const ColumnSummary& column) const;
    void settle();
    void take(const QString& column, Means means);

    SampleService& service_;
    StandingQuestion question_;
    Drawn drawn_;
    std::optional<QString> chosen_;
    std::vector<SplitColumn> columns_;
    std::map<QString, QString> refused_;  // by the service, with its reason
    QString asked_;
    QString column_;
    QStringList values_;
    Means means_;
};

}  // namespace reins::app
