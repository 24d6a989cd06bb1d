#include "core/secrets.hpp"

#include <algorithm>
#include <array>

namespace torch_env {

std::string without_secrets(std::string text, const Environment& environment) {
    for (const auto& [name, value] : environment.variables()) {
        const auto is_in_name = [lower = to_lower(name)](const char* word) { return contains(lower, word); };
        const bool is_secret = std::ranges::any_of(
            std::array{"token", "key", "secret", "passw", "credential", "auth", "proxy"}, is_in_name);
        // The message may have only its beginning.
        const std::string start = value.substr(0, 8);
        const std::string mask = '$' + name;
        for (std::size_t at = is_secret && value.size() > 5 ? text.find(start) : std::string::npos;
             at != std::string::npos; at = text.find(start, at + 1)) {
            const std::string_view rest = std::string_view(text).substr(at);
            const auto size =
                static_cast<std::size_t>(std::ranges::mismatch(value, rest).in1 - value.begin());
            // Many paths and URLs begin alike.
            if (size == value.size() || !contains(start, "/")) {
                text.replace(at, size, mask);
                at += mask.size() - 1;
            }
        }
    }
    // The user and password of a URL.
    for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at + 1)) {
        // A password may have a slash in it.
        const std::string url = text.substr(at + 3, text.find_first_of(" \n", at + 3) - at - 3);
        const std::string host = url.substr(0, url.find(':') < url.find('/') ? url.size() : url.find('/'));
        if (const std::size_t end = host.rfind('@'); end != std::string::npos) {
            text.replace(at + 3, end, "...");
        }
    }
    return text;
}

}  // namespace torch_env
