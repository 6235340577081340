// The 64-bit FNV-1a hash. Stored runs and indexes hold its values, so it must never change.
#pragma once

#include <cstdint>
#include <string_view>

namespace reins {

inline constexpr uint64_t kFnvOffsetBasis = 0xCBF29CE484222325;

// To hash several pieces as one, pass the previous result as `hash`.
inline uint64_t fnv1a(std::string_view bytes, uint64_t hash = kFnvOffsetBasis) {
    for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
    return hash;
}

}  // namespace reins
