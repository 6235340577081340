// Which authorities a libcurl handle trusts.
#pragma once

namespace reins {

// Those that the usual variables name, or else this system's.
void trust_certificates(void* curl);

}  // namespace reins
