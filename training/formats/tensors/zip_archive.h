// Finds the members of an uncompressed zip archive, zip64 included.
#pragma once

#include <map>
#include <string_view>

namespace reins {

inline constexpr std::string_view kZipMemberSignature = "PK\x03\x04";

// Each member's name and content, as views of `archive`. Throws WeightsError.
std::map<std::string_view, std::string_view> zip_members(std::string_view archive);

}  // namespace reins
