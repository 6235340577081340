// Calls `reins` on a host, and reads the files that it leaves there.
#pragma once

#include <optional>

#include "app/backend/backend_call.h"
#include "base/json/json_lines.h"
#include "tests/app/private_home.h"
#include "tests/ui/hosts/loopback_host.h"

namespace reins::test {

// A shell that read it would leave a file.
inline QString odd_name(const QString& ending) {
    return "a b'\"$(touch ran)`touch ran`;&|*>ran \\" + ending;
}

inline app::BackendReply call_reins(const QString& host, const QStringList& arguments) {
    std::optional<app::BackendReply> reply;
    QObject caller;
    new app::BackendCall({host}, &caller, arguments, [&](const app::BackendReply& given) { reply = given; });
    return QTest::qWaitFor([&] { return reply.has_value(); }, kTimeoutMs) ? *reply : app::BackendReply();
}

inline std::vector<Json> stored_records(const RunFolder& run, Stream stream) {
    std::vector<Json> all;
    for (const FileLine& line : read_lines(run.stream(stream), 0, int64_t{1} << 40))
        all.push_back(Json::parse(line.text));
    return all;
}

inline QList<double> in_file(const RunFolder& run, const char* metric) {
    QList<double> values;
    for (const Json& record : stored_records(run, Stream::Metrics)) {
        if (record.contains(metric)) values << record[metric].get<double>();
    }
    return values;
}

inline std::vector<fs::path> copies_on(const LoopbackHost& host) {
    std::vector<fs::path> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(host.data() / "copies")) {
        if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return files;
}

}  // namespace reins::test
