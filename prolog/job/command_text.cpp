#include "job/command_text.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env {

std::string command_text(const Request& request) {
    constexpr std::size_t most_files = 8;
    constexpr std::size_t longest_file = std::size_t{1} << 18U;
    std::string text = join(request.command, " ");
    for (std::size_t index = 0; index < std::min(request.command.size(), most_files); ++index) {
        const std::string path = join_path(request.directory, request.command[index]);
        const std::string content = plain_text(path, longest_file);
        text += content.find('\0') == std::string::npos ? '\n' + content : "";
    }
    return text;
}

bool mentions_python(const Strings& command) {
    return std::ranges::any_of(command, [](const std::string& word) {
        return contains(word, "python") || word.ends_with(".py") ||
               contains(program::launcher_scripts(), word);
    });
}

}  // namespace torch_env
