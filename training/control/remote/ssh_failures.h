// Why a host could not be used, in words that say what to do.
#pragma once

#include <stdexcept>
#include <string>

#include "schema/hosts/hosts.h"

namespace reins {

// Exit statuses of the ssh process.
inline constexpr int kNoBackendThere = 90;
inline constexpr int kNoSshHere = 91;
inline constexpr int kSshFailed = 255;

class HostFailure : public std::runtime_error {
public:
    HostFailure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

    int status() const { return status_; }  // kHostUnreachable or kHostUnusable

private:
    int status_;
};

// For an ssh that ended before `reins` on the host had greeted. `said` is its standard error.
HostFailure failure_to_greet(const SavedHost& host, int status, const std::string& said);

}  // namespace reins
