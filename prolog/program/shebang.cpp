#include "program/shebang.hpp"

#include "core/files.hpp"

namespace torch_env::program {
namespace {

constexpr std::string_view blanks = " \t";

std::string_view without_blanks(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

// '''exec' "/long/path/python" "$0" "$@"
Strings trampoline_words(std::string_view line, const std::string& path) {
    constexpr std::string_view opening = "'''exec' ";
    constexpr std::string_view own_folder = R"sh("$(dirname -- "$(realpath -- "$0")")")sh";
    const std::size_t end = line.find(R"( "$0" "$@")");
    if (!line.starts_with(opening) || end == std::string_view::npos || end < opening.size()) {
        return {};
    }
    std::string_view command = line.substr(opening.size(), end - opening.size());
    std::string folder;
    if (command.starts_with(own_folder)) {
        folder = parent_path(real_path(path).value_or(path));
        command.remove_prefix(own_folder.size());
    }
    Strings words =
        command.find_first_of("$`\\") == std::string_view::npos ? shell_words(command) : Strings();
    if (!words.empty()) {
        words.front().insert(0, folder);
    }
    return words;
}

}  // namespace

Strings shell_words(std::string_view text) {
    Strings words(1);
    char quote = 0;
    for (const char character : text) {
        if (quote == 0 && (character == '"' || character == '\'')) {
            quote = character;
        } else if (character == quote) {
            quote = 0;
        } else if (quote == 0 && character == ' ') {
            words.emplace_back();
        } else {
            words.back() += character;
        }
    }
    std::erase(words, "");
    return words;
}

bool has_shebang(const std::string& path) {
    return read_file(path, 2) == "#!";
}

Strings shebang_words(std::string_view head, const std::string& path) {
    if (!head.starts_with("#!")) {
        return {};
    }
    const Strings lines = split(head.substr(2), '\n', Empty::keep);
    const std::string_view line = lines.empty() ? std::string_view() : without_blanks(lines.front());
    if (line.empty()) {
        return {};
    }
    if (line == "/bin/sh" && lines.size() > 1) {
        if (Strings words = trampoline_words(lines[1], path); !words.empty()) {
            return words;
        }
    }
    const std::size_t blank = line.find_first_of(blanks);
    Strings words{std::string(line.substr(0, blank))};
    if (blank != std::string_view::npos) {
        words.emplace_back(without_blanks(line.substr(blank)));
    }
    return words;
}

}  // namespace torch_env::program
