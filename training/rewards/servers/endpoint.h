// The URL and the bearer token of a reward's server.
#pragma once

#include "schema/config/config.h"

namespace reins {

struct Endpoint {
    std::string base;   // the scheme, host and port
    std::string path;   // from its first slash on
    std::string query;  // from its "?" on
    bool is_local = false;
    std::string token;

    std::string url() const { return base + path + query; }
};

// Reads the reward's `url` and `token_variable`. Throws InputError, whose message never contains a secret.
Endpoint read_endpoint(const RewardConfig& config);

}  // namespace reins
