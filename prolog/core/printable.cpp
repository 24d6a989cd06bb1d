#include "core/printable.hpp"

#include <fmt/core.h>

#include <locale>

namespace torch_env {
namespace {

// The length of the printable character that `text` starts with, or 0.
std::size_t printable_length(std::string_view text) {
    static const auto& utf8 =
        std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
    const auto* const start = reinterpret_cast<const char8_t*>(text.data());
    const char8_t* end = start;
    std::mbstate_t state{};
    char32_t code = 0;
    char32_t* after_code = nullptr;
    utf8.in(state, start, start + text.size(), end, &code, &code + 1, after_code);
    const bool is_control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;  // which some releases of libstdc++ let pass
    return is_control || is_surrogate ? 0 : static_cast<std::size_t>(end - start);
}

}  // namespace

std::string printable(std::string_view text) {
    std::string shown;
    while (!text.empty()) {
        const std::size_t length = printable_length(text);
        if (length > 0) {
            shown.append(text.substr(0, length));
        } else {
            shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        }
        text.remove_prefix(length > 0 ? length : 1);
    }
    return shown;
}

std::string own_line(const std::string& message) {
    return "torch-env: " + printable(message) + '\n';
}

}  // namespace torch_env
