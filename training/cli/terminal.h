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
    // A line that stays.
    void say(const std::string& text);

private:
    void draw(double fraction, const std::string& before, const std::string& after);

    bool interactive_;
    bool bar_drawn_ = false;
    // What was last said in plain lines.
    int step_ = 0;
    std::string download_;
    std::string pending_;
};

// "reward 0.31  KL 4.20  3 min left"; empty before the first step.
std::string figures(const Status& status);
// What follows a diagnosis's sentence, indented, each line after a newline.
std::string evidence(const std::string& stack, const std::string& log);
inline std::string with_evidence(const Diagnosis& diagnosis) {
    return diagnosis.text + evidence(diagnosis.stack, diagnosis.log);
}

}  // namespace reins
