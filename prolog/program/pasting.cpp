#include "program/pasting.hpp"

#include "core/files.hpp"

namespace torch_env::program {

std::string free_path(const std::string& stem, std::string_view ending) {
    const auto is_taken = [](const std::string& path) { return exists(path) || read_link(path); };
    std::string name = stem;
    for (int number = 2; is_taken(name) || is_taken(fmt::format("{}{}", name, ending)); ++number) {
        name = fmt::format("{}{}", stem, number);
    }
    return fmt::format("{}{}", name, ending);
}

std::string path_word(const std::string& path) {
    return shell_quote(path.starts_with('-') ? "./" + path : path);
}

Rewriting rewrite_command(const std::string& file, const std::string& filter) {
    const std::string original = free_path(file + ".orig");
    return {fmt::format(
                "(f={} o={}; mend() {{ {}{}", shell_quote(file), shell_quote(original), filter,
                R"(; }; set -C; umask 077; mend <"$f" >/dev/null && cat <"$f" >"$o" && mend <"$o" >|"$f"))"),
            file_name(original)};
}

}  // namespace torch_env::program
