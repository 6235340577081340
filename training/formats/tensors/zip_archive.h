// Finds the members of an uncompressed zip archive, zip64 included.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace reins {

inline constexpr std::string_view kZipMemberSignature = "PK\x03\x04";

// Each member's content by name, as a view of `bytes`. Checksums are not verified. Throws WeightsError.
std::map<std::string, std::string_view> zip_members(std::string_view bytes);

}  // namespace reins
