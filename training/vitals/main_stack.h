// Lets a watching thread read the main thread's stack, and that of a thread that crashes.
#pragma once

#include <functional>
#include <string>

namespace reins {

// Call it from the main thread, before the others here. From then on a crash waits up to two seconds for
// tell_of_crash(), and then ends the process with its own signal.
void watch_stacks();

// A call a line, innermost first. Empty if the thread does not answer, as when it is deep in a driver.
std::string main_stack();

// If a thread has crashed, hands `tell` its signal and stack, and lets it die.
void tell_of_crash(const std::function<void(int signal, const std::string& stack)>& tell);

}  // namespace reins
