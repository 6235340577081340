// Sets a JSON text's keys off in the accent colour.
#pragma once

class QPlainTextEdit;

namespace reins::ui {

// Also gives it the fixed font.
void highlight_json(QPlainTextEdit* text);

}  // namespace reins::ui
