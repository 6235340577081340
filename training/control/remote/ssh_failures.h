// Explains why a host could not be used, and what to do about it.
#pragma once

#include <stdexcept>
#include <string>

#include "schema/hosts/hosts.h"

namespace reins {

// Exit statuses of the ssh process.
inline constexpr int kHostLacksReins = 90;
inline constexpr int kSshFailed = 255;

class HostFailure : public std::runtime_error {
public:
    HostFailure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

    int status() const { return status_; }  // kHostUnreachable or kHostUnusable

private:
    int status_;
};

// For an ssh that exited before `reins` on the host sent its greeting. `errors` is its standard error.
HostFailure connection_failure(const SavedHost& host, int status, const std::string& errors);

}  // namespace reins
