// Keeps recursion within the stack, whatever the template.
#pragma once

#include "formats/jinja/error.h"

namespace reins::jinja {

// Counts one level in `depth` while it lives.
class Nesting {
public:
    Nesting(int& depth, int deepest, int line) : depth_(depth) {
        if (depth >= deepest) throw TemplateError("it nests too deeply", line);
        ++depth_;
    }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

private:
    int& depth_;
};

}  // namespace reins::jinja
