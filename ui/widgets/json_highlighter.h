// Highlights JSON keys in the accent colour.
#pragma once

class QPlainTextEdit;

namespace reins::ui {

// Also sets the fixed-width font.
void highlight_json(QPlainTextEdit* text);

}  // namespace reins::ui
