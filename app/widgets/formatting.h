// Formats numbers and run states for display.
#pragma once

#include <QString>
#include <cstdint>
#include <optional>
#include <string>

namespace reins {
struct Config;
struct Status;
}  // namespace reins

namespace reins::app {

inline QString qt(const std::string& text) {
    return QString::fromStdString(text);
}

// About three significant digits, with a true minus sign. "NaN", "∞", and a dash for no value.
QString format_number(std::optional<double> value);
// With fixed decimals, so that a column lines up.
QString format_fixed_number(std::optional<double> value);
// "1 sample", "1,024 samples"
QString counted(int64_t count, const QString& noun);
// "407 MB"
QString format_size(int64_t bytes);
// "12%" or "0.4%". Never rounds to 0% or 100%.
QString percent(int64_t part, int64_t total);
// Replaces line breaks and other control characters with visible symbols, and truncates to fit a table cell.
QString one_line(const QString& text);
// "first" or "second"
QString format_pass(int pass);
// At most three short lines: the first and the last two, leaving out the frames of a traceback.
QString abbreviated(const QString& text);

// "step 12 of 40 · 4 min left", or what the run is doing instead of training.
QString format_run_progress(const Status& status);
// "reward 2.3", or "loss 0.69" if there is no reward. Empty before the first step.
QString format_run_outcome(const Status& status);
// "12 ms", "1.25 s", "4 min"
QString format_seconds(double seconds);
// Samples per step, rank and update, and the resulting micro-batches, in a few lines.
QString describe_batch_sizes(const Config& config);

}  // namespace reins::app
