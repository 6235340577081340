#include "assets/hub/certificates.h"

#include <curl/curl.h>

#include "base/files/files.h"

namespace reins {
namespace {

void trust_path(CURL* curl, const std::string& path, bool is_folder) {
    curl_easy_setopt(curl, is_folder ? CURLOPT_CAPATH : CURLOPT_CAINFO, path.c_str());
    curl_easy_setopt(curl, is_folder ? CURLOPT_PROXY_CAPATH : CURLOPT_PROXY_CAINFO, path.c_str());
}

}  // namespace

void trust_certificates(void* curl) {
    std::error_code unreadable;
    // The release archive includes a libcurl that knows only its own distribution's CA bundle.
    char* built_in = nullptr;
    curl_easy_getinfo(curl, CURLINFO_CAINFO, &built_in);
    if (built_in != nullptr && !fs::exists(built_in, unreadable)) {
        for (const char* bundle :
             {"/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/certs/ca-bundle.crt",
              "/etc/ssl/certs/ca-certificates.crt"}) {
            if (fs::exists(bundle, unreadable)) trust_path(curl, bundle, false);
        }
    }
    // libcurl reads the proxy variables itself, but not these.
    for (const char* variable : {"SSL_CERT_DIR", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
        const std::string path = environment(variable);
        if (path.empty()) continue;
        trust_path(curl, path,
                   variable == std::string_view("SSL_CERT_DIR") || fs::is_directory(path, unreadable));
    }
}

}  // namespace reins
