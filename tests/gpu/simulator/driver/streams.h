// Streams and events as vector clocks. Work runs as soon as it is enqueued, and the clocks track what a real
// GPU is guaranteed to have finished. Everything else counts as still running.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <vector>

namespace reins::simulator {

constexpr int kDefaultStream = 0;

// The position of one work item in its stream, counted from 1.
struct Tick {
    int stream = kDefaultStream;
    int64_t count = 0;
};

// The progress of each stream.
class Clock {
public:
    bool has_passed(Tick tick) const { return tick.count <= at(tick.stream); }
    int64_t at(int stream) const { return stream < std::ssize(counts_) ? counts_[stream] : 0; }
    void include(Tick tick);
    void include(const Clock& other);

private:
    std::vector<int64_t> counts_;
};

struct Event {
    Clock clock;
    bool was_polled = false;
};

// This thread's current stream.
int& current_stream();
// LibTorch's pool wraps around after 32 streams.
int pooled_stream();
int private_stream();

// Everything that is ordered before the next work on `stream`.
Clock clock_of(int stream);
Clock clock_of_device();
bool host_has_seen(Tick tick);
void wait_on_stream(int stream, const Clock& clock);

// Starts the next work on `stream`, once the collectives before it have their results.
Tick begin_work(int stream);
// Collectives wait for other ranks, so `run` gets a thread of its own.
std::pair<Tick, std::shared_future<void>> begin_in_background(int stream, std::function<void()> run);

// Blocks the host, and logs the reason.
void synchronize(const Clock& clock, const std::string& why);
// The first poll of unfinished work returns false, so that callers exercise both outcomes.
bool poll(Event& event);

}  // namespace reins::simulator
