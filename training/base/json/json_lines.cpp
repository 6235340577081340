#include "base/json/json_lines.h"

#include <sys/socket.h>

#include <array>
#include <fstream>

#include "base/json/json_limits.h"

namespace reins {

void LineSplitter::append(std::string_view bytes) {
    buffer_.erase(0, start_);
    searched_ -= start_;
    start_ = 0;
    buffer_.append(bytes);
}

std::optional<std::string> LineSplitter::next() {
    const size_t end = buffer_.find('\n', searched_);
    if (end == std::string::npos) {
        searched_ = buffer_.size();
        return std::nullopt;
    }
    std::string line = buffer_.substr(start_, end - start_);
    start_ = searched_ = end + 1;
    return line;
}

std::optional<std::string> LineSplitter::take(size_t count) {
    if (pending_bytes() < count) return std::nullopt;
    std::string bytes = buffer_.substr(start_, count);
    searched_ = start_ += count;
    return bytes;
}

std::string binary_frame(std::string_view bytes) {
    return ('#' + std::to_string(bytes.size()) + '\n').append(bytes);
}

std::vector<FileLine> read_lines(const fs::path& file, int64_t offset, int64_t budget) {
    std::vector<FileLine> lines;
    std::ifstream in(file, std::ios::binary);
    in.seekg(offset);
    int64_t at = offset;
    for (std::string text; at - offset < budget && std::getline(in, text) && !in.eof();) {
        const int64_t next = at + static_cast<int64_t>(text.size()) + 1;
        lines.push_back({text, at, next});
        at = next;
    }
    return lines;
}

bool LineConnection::write(std::string_view bytes) {
    const std::lock_guard lock(sending_);
    for (std::string_view rest = bytes; !rest.empty();) {
        const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        if (sent > 0) rest.remove_prefix(sent);
    }
    return true;
}

std::optional<Json> LineConnection::receive() {
    std::array<char, 1 << 16> block;
    while (true) {
        if (const auto line = incoming_.next()) {
            if (nests_too_deeply(*line))
                throw std::runtime_error("A message on the socket nests too deeply.");
            return Json::parse(*line);
        }
        const ssize_t got = ::recv(socket_.get(), block.data(), block.size(), 0);
        if (got == 0 || (got < 0 && errno != EINTR)) return std::nullopt;
        if (got > 0) incoming_.append({block.data(), static_cast<size_t>(got)});
    }
}

void LineConnection::shut_down() {
    ::shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace reins
