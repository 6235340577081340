// The positions and labels of axis ticks.
#pragma once

#include <qcustomplot.h>

#include "app/curves/x_scale.h"

namespace reins::ui {

// Ticks at 1, 2 and 5 times a power of ten, at least `min_step` apart.
QSharedPointer<QCPAxisTicker> round_ticker(double min_step);
QSharedPointer<QCPAxisTicker> log_ticker();
// As many ticks as fit into `width` pixels.
QSharedPointer<QCPAxisTicker> x_ticker(app::XUnit unit, const QCPRange& range, int width);

}  // namespace reins::ui
