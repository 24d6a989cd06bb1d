#include "core/colour.hpp"

#include <unistd.h>

namespace torch_env {

std::string coloured(std::string_view report, const Environment& environment) {
    const std::string terminal = environment.get("TERM");
    if (terminal.empty() || terminal == "dumb" || !environment.get("NO_COLOR").empty()) {
        return std::string(report);
    }
    Strings lines = split(report, '\n', Empty::keep);
    for (std::string& line : lines) {
        const bool is_error = line.starts_with("error[");
        if (const std::size_t end = line.find(']');
            (is_error || line.starts_with("warning[")) && end != std::string::npos) {
            line.insert(end + 1, "\x1b[0m").insert(0, is_error ? "\x1b[1;31m" : "\x1b[1;33m");
        }
    }
    return join(lines, "\n");
}

std::string coloured_for(int descriptor, const Environment& environment, std::string_view report) {
    return isatty(descriptor) == 0 ? std::string(report) : coloured(report, environment);
}

}  // namespace torch_env
