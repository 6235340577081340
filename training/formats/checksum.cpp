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

class Digest {
public:
    explicit Digest(const EVP_MD* algorithm) {
        require(state_ && EVP_DigestInit_ex(state_.get(), algorithm, nullptr) == 1);
    }

    Digest& add(std::string_view bytes) {
        require(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size()) == 1);
        return *this;
    }

    Digest& add_file(const fs::path& file) {
        const Descriptor input = open_file(file, O_RDONLY);
        std::vector<char> block(size_t{1} << 20);
        while (const ssize_t bytes_read = ::read(input.get(), block.data(), block.size())) {
            const int cause = errno;
            if (bytes_read > 0) {
                add({block.data(), static_cast<size_t>(bytes_read)});
                heartbeat::tick();
            } else if (cause != EINTR) {
                throw std::system_error(cause, std::generic_category(), "Cannot read " + file.string());
            }
        }
        return *this;
    }

    std::string hex() {
        std::array<unsigned char, EVP_MAX_MD_SIZE> sum{};
        unsigned length = 0;
        require(EVP_DigestFinal_ex(state_.get(), sum.data(), &length) == 1);
        return fmt::format("{:02x}", fmt::join(sum.begin(), sum.begin() + length, ""));
    }

private:
    static void require(bool succeeded) {
        if (!succeeded) throw std::runtime_error("OpenSSL could not compute a checksum.");
    }

    std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string sha256_of_file(const fs::path& file) {
    return Digest(EVP_sha256()).add_file(file).hex();
}

std::string sha256_of_text(std::string_view text) {
    return Digest(EVP_sha256()).add(text).hex();
}

std::string sha256_of_blocks(const std::function<std::string_view()>& next) {
    Digest digest(EVP_sha256());
    for (std::string_view block = next(); !block.empty(); block = next()) digest.add(block);
    return digest.hex();
}

std::string git_sha1_of_file(const fs::path& file) {
    return Digest(EVP_sha1()).add(fmt::format("blob {}", fs::file_size(file)) + '\0').add_file(file).hex();
}

uint32_t crc32_of_text(std::string_view text) {
    return static_cast<uint32_t>(::crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()));
}

}  // namespace reins
