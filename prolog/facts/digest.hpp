// A short name for a text, the same on every machine and in every release.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace torch_env::facts {

// FNV-1a. It tells contents apart; only the administrators can write the facts.
inline std::string digest(std::string_view bytes) {
    std::uint64_t hash = 0xcbf29ce484222325U;
    for (const char byte : bytes) {
        hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
    }
    std::string text;
    for (int digits = 0; digits < 16; ++digits, hash >>= 4U) {
        text += "0123456789abcdef"[hash & 0xfU];
    }
    return text;
}

}  // namespace torch_env::facts
