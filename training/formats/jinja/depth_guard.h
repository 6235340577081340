// Bounds recursion depth, so that no template can overflow the stack.
#pragma once

#include "formats/jinja/error.h"

namespace reins::jinja {

// Increments `depth` while it lives.
class DepthGuard {
public:
    DepthGuard(int& depth, int max_depth, int line) : depth_(depth) {
        if (depth >= max_depth) throw TemplateError("it nests too deeply", line);
        ++depth_;
    }
    DepthGuard(const DepthGuard&) = delete;
    DepthGuard& operator=(const DepthGuard&) = delete;
    ~DepthGuard() { --depth_; }

private:
    int& depth_;
};

}  // namespace reins::jinja
