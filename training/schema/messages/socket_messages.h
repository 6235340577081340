// The messages on a run's socket, one JSON object per line. docs/formats.md describes them.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "base/json/json_lines.h"
#include "schema/records/records.h"
#include "schema/records/status.h"

namespace reins::protocol {

inline constexpr int kVersion = 1;

// A byte offset in each record file, indexed by Stream.
using Offsets = std::array<int64_t, kStreams.size()>;

// From the supervisor. It sends hello, then the status, and the status again whenever it changes.
Json hello(const fs::path& run, int pid);  // {"type": "hello", "protocol", "run", "pid"}
Json status(const Status& status);         // {"type": "status", "status": {...}}
// {"type": "record", "stream", "offset", "next", "record": {...}}, with its newline
std::string record_line(Stream stream, const FileLine& line);
Json reply(const std::string& error);  // {"type": "reply", "ok", "error"}; one for each request

// From a client.
Json subscribe(const Offsets& from);    // {"type": "subscribe", "from": {"metrics", "samples", "events"}}
Json command(const std::string& name);  // {"type": "command", "command": pause, resume, checkpoint or stop}

}  // namespace reins::protocol
