#include "formats/checksum.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <memory>
#include <system_error>
#include <vector>

#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

std::string digest_of(const EVP_MD* algorithm, std::string_view prefix, const fs::path& file) {
    const auto require = [&](bool succeeded) {
        if (!succeeded) throw std::runtime_error("OpenSSL could not checksum " + file.string() + ".");
    };
    const Descriptor input = open_file(file, O_RDONLY);
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    require(state && EVP_DigestInit_ex(state.get(), algorithm, nullptr) == 1);
    require(EVP_DigestUpdate(state.get(), prefix.data(), prefix.size()) == 1);

    std::vector<char> block(size_t{1} << 20);
    while (const ssize_t bytes_read = ::read(input.get(), block.data(), block.size())) {
        const int cause = errno;
        if (bytes_read > 0) {
            require(EVP_DigestUpdate(state.get(), block.data(), bytes_read) == 1);
            heartbeat::tick();
        } else if (cause != EINTR) {
            throw std::system_error(cause, std::generic_category(), "Cannot read " + file.string());
        }
    }
    std::array<unsigned char, EVP_MAX_MD_SIZE> sum{};
    unsigned length = 0;
    require(EVP_DigestFinal_ex(state.get(), sum.data(), &length) == 1);
    return fmt::format("{:02x}", fmt::join(sum.begin(), sum.begin() + length, ""));
}

}  // namespace

std::string sha256_of_file(const fs::path& file) {
    return digest_of(EVP_sha256(), "", file);
}

std::string sha256_of_text(std::string_view text) {
    return digest_of(EVP_sha256(), text, "/dev/null");
}

std::string git_sha1_of_file(const fs::path& file) {
    return digest_of(EVP_sha1(), fmt::format("blob {}", fs::file_size(file)) + '\0', file);
}

uint32_t crc32_of_text(std::string_view text) {
    return static_cast<uint32_t>(::crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

}  // namespace reins
