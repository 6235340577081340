// Sets the certificate authorities that a libcurl handle trusts.
#pragma once

namespace reins {

// Uses those named by SSL_CERT_FILE and similar variables, or else the system's.
void trust_certificates(void* curl);

}  // namespace reins
