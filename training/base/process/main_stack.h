// Lets a watchdog thread read the main thread's stack.
#pragma once

#include <string>

namespace reins {

// Call it from the main thread, before main_stack().
void watch_main_stack();

// One call per line, innermost first. Empty if the thread does not respond, as when it is blocked in a
// driver.
std::string main_stack();

}  // namespace reins
