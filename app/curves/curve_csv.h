// Exports the plotted metrics as CSV.
#pragma once

#include <QStringList>
#include <functional>

class QIODevice;

namespace reins::app {

class CurveView;

// Owns a copy of the data, so it can run on any thread.
using CsvWriter = std::function<void(QIODevice&)>;

// One row per step of the shown run and of each overlaid run. One column per metric, plus columns for its
// eval values and for each value of a split. Values are not smoothed.
CsvWriter metrics_as_csv(const CurveView& view, const QStringList& metrics);

// The shortest string that parses back to the same number.
QByteArray csv_number(double value);

}  // namespace reins::app
