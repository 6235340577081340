// Lets a watching thread read the main thread's stack.
#pragma once

#include <string>

namespace reins {

// Call it from the main thread, before main_stack().
void watch_main_stack();

// A call a line, innermost first. Empty if the thread does not answer, as when it is deep in a driver.
std::string main_stack();

}  // namespace reins
