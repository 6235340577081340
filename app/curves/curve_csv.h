// The figures behind the plots, as CSV.
#pragma once

#include <QStringList>
#include <functional>

class QIODevice;

namespace reins::app {

class CurveView;

// It holds its own copy of the figures, and so can run on any thread.
using CsvWriter = std::function<void(QIODevice&)>;

// A row for each step of the shown run and of the overlaid ones. A column for each of these metrics, for its
// held-out values and for each value of a split. The values are raw.
CsvWriter metrics_as_csv(const CurveView& view, const QStringList& metrics);

// The shortest text that reads back as the same number.
QByteArray csv_number(double value);

}  // namespace reins::app
