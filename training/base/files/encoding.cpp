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
    std::string normalized = encoding;
    std::ranges::transform(normalized, normalized.begin(),
                           [](unsigned char letter) { return std::tolower(letter); });
    std::erase_if(normalized, [](char letter) { return letter == '-' || letter == '_'; });
    if (normalized == "utf8sig") normalized = "utf8";
    // iconv reads a suffix such as //IGNORE as a request to drop or replace characters.
    if (!normalized.empty() && encoding.find('/') == std::string::npos) {
        for (const std::string& name : {encoding, normalized}) {
            iconv_t state = iconv_open("UTF-8", name.c_str());
            if (reinterpret_cast<intptr_t>(state) != -1) return state;
        }
    }
    throw InputError("data.encoding", "There is no encoding \"" + encoding + "\".",
                     "Use auto, or a name that `iconv -l` lists, such as utf-8, windows-1252 or gbk.");
}

}  // namespace

std::string encoding_from_bom(std::string_view start) {
    using namespace std::string_view_literals;
    for (const auto& [bom, name] : {std::pair{"\xEF\xBB\xBF"sv, "UTF-8"},
                                    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                    {"\xFF\xFE"sv, "UTF-16LE"},
                                    {"\xFE\xFF"sv, "UTF-16BE"}}) {
        if (start.starts_with(bom)) return name;
    }
    return "";
}

Utf8Converter::Utf8Converter(const std::string& encoding) : state_(open_converter(encoding)) {}

Utf8Converter::~Utf8Converter() {
    iconv_close(state_);
}

void Utf8Converter::convert(std::string& bytes, bool is_last, std::string& output) {
    char* from = bytes.data();
    size_t left = bytes.size();
    std::array<char, 1 << 14> block;
    while (left > 0) {
        char* to = block.data();
        size_t capacity = block.size();
        const int error = iconv(state_, &from, &left, &to, &capacity) == SIZE_MAX ? errno : 0;
        output.append(block.data(), to);
        if (error == EINVAL && !is_last) break;
        if (error != 0 && error != E2BIG) {
            output += '\xFF';
            left = 0;
        }
    }
    bytes.erase(0, bytes.size() - left);
}

}  // namespace reins
