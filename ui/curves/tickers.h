// Where the axes have their ticks, and how those are written.
#pragma once

#include <qcustomplot.h>

#include "app/curves/x_scale.h"

namespace reins::ui {

// Ticks at 1, 2 and 5 times a power of ten, at least `finest` apart.
QSharedPointer<QCPAxisTicker> round_ticker(double finest);
QSharedPointer<QCPAxisTicker> log_ticker();
// As many ticks as fit into `width` pixels.
QSharedPointer<QCPAxisTicker> x_ticker(app::XUnit unit, const QCPRange& range, int width);

}  // namespace reins::ui
