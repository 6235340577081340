#include "base/files/encoding.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "base/problem.h"

namespace reins {
namespace {

iconv_t open_converter(const std::string& encoding) {
    std::string bare = encoding;
    std::ranges::transform(bare, bare.begin(), [](unsigned char letter) { return std::tolower(letter); });
    std::erase_if(bare, [](char letter) { return letter == '-' || letter == '_'; });
    if (bare == "utf8sig") bare = "utf8";
    // After a slash, iconv takes orders to drop or replace characters.
    if (!bare.empty() && encoding.find('/') == std::string::npos) {
        for (const std::string& name : {encoding, bare}) {
            iconv_t state = iconv_open("UTF-8", name.c_str());
            if (reinterpret_cast<intptr_t>(state) != -1) return state;
        }
    }
    throw InputError("data.encoding", "There is no encoding \"" + encoding + "\".",
                     "Give auto, or a name that `iconv -l` lists, such as utf-8, windows-1252 or gbk.");
}

}  // namespace

std::string marked_encoding(std::string_view start) {
    using namespace std::string_view_literals;
    for (const auto& [mark, name] : {std::pair{"\xEF\xBB\xBF"sv, "UTF-8"},
                                     {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                     {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                     {"\xFF\xFE"sv, "UTF-16LE"},
                                     {"\xFE\xFF"sv, "UTF-16BE"}}) {
        if (start.starts_with(mark)) return name;
    }
    return "";
}

Converter::Converter(const std::string& encoding) : state_(open_converter(encoding)) {}

Converter::~Converter() {
    iconv_close(state_);
}

void Converter::convert(std::string& bytes, bool is_last, std::string& onto) {
    char* from = bytes.data();
    size_t left = bytes.size();
    std::array<char, 1 << 14> block;
    while (left > 0) {
        char* to = block.data();
        size_t room = block.size();
        const int fault = iconv(state_, &from, &left, &to, &room) == SIZE_MAX ? errno : 0;
        onto.append(block.data(), to);
        if (fault == EINVAL && !is_last) break;
        if (fault != 0 && fault != E2BIG) {
            onto += '\xFF';
            left = 0;
        }
    }
    bytes.erase(0, bytes.size() - left);
}

}  // namespace reins
