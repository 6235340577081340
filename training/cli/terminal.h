// Progress on standard error: a bar that redraws on a terminal, and plain lines anywhere else.
#pragma once

#include <string>

#include "schema/records/status.h"

namespace reins {

class Terminal {
public:
    Terminal();
    ~Terminal();

    void show(const Status& status);
    void show(const Download& download);
    // On a terminal, the next output replaces this line.
    void show_line(const std::string& text);
    bool is_interactive() const { return interactive_; }
    // Prints a line that the bar does not overwrite.
    void print_line(const std::string& text);

private:
    void draw(double fraction, const std::string& before, const std::string& after);

    bool interactive_;
    bool bar_drawn_ = false;
    // The values last printed as plain lines.
    int step_ = 0;
    std::string download_;
    std::string pending_;
};

// "reward 0.31  KL 4.20  3 min left"; empty before the first step.
std::string format_progress(const Status& status);
// A diagnosis's stack and log, indented, to append to its text. Each line is preceded by a newline.
std::string format_stack_and_log(const std::string& stack, const std::string& log);
inline std::string format_diagnosis(const Diagnosis& diagnosis) {
    return diagnosis.text + format_stack_and_log(diagnosis.stack, diagnosis.log);
}

}  // namespace reins
