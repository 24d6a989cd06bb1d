#include "core/printable.hpp"

namespace torch_env {
namespace {

// The length of the printable character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
    const auto byte = [text](std::size_t index) -> unsigned {
        return index < text.size() ? static_cast<unsigned char>(text[index]) : 0U;
    };
    const unsigned lead = byte(0);
    if (lead < 0x80U) {
        return lead >= 0x20U && lead != 0x7FU ? 1 : 0;
    }
    const std::size_t length = lead >= 0xF0U ? 4 : lead >= 0xE0U ? 3 : 2;
    unsigned code = lead & (0x7FU >> length);
    for (std::size_t i = 1; i < length; ++i) {
        if ((byte(i) & 0xC0U) != 0x80U) {
            return 0;
        }
        code = (code << 6U) | (byte(i) & 0x3FU);
    }
    const unsigned least = length == 2 ? 0xA0U : length == 3 ? 0x800U : 0x10000U;
    const bool surrogate = code >= 0xD800U && code <= 0xDFFFU;
    return lead >= 0xC0U && lead <= 0xF4U && code >= least && code <= 0x10FFFFU && !surrogate ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string shown;
    while (!text.empty()) {
        const std::size_t length = printable_length(text);
        if (length > 0) {
            shown.append(text.substr(0, length));
        } else {
            const auto byte = static_cast<unsigned char>(text[0]);
            shown.append({'\\', 'x', digits[byte >> 4U], digits[byte & 0x0FU]});
        }
        text.remove_prefix(length > 0 ? length : 1);
    }
    return shown;
}

}  // namespace torch_env
