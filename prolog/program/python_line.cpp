#include "program/python_line.hpp"

#include <algorithm>
#include <cctype>

#include "core/files.hpp"

namespace torch_env::program {
namespace {

// Reads one word of short options, such as -uWignore. Returns whether it named the target.
bool read_short_options(Word& word, Word end, Program& program) {
    const std::string& letters = *word++;
    for (std::size_t i = 1; i < letters.size(); ++i) {
        const char letter = letters[i];
        if (contains("hV?", std::string(1, letter))) {
            program.target = {Target::Type::nothing};
            return true;
        }
        if (!contains("cmWX", std::string(1, letter))) {
            program.flags.push_back(fmt::format("-{}", letter));
            if (std::isalpha(static_cast<unsigned char>(letter)) == 0) {
                break;  // Python stops here, and the rest may be a misquoted secret
            }
            continue;
        }
        const std::string value = i + 1 < letters.size() ? letters.substr(i + 1) : word != end ? *word++ : "";
        if (letter == 'c' || letter == 'm') {
            program.target = {letter == 'c' ? Target::Type::code : Target::Type::module, value, {word, end}};
            return true;
        }
        if (!value.empty()) {
            program.flags.push_back(fmt::format("-{}{}", letter, value));
        }
        break;
    }
    return false;
}

}  // namespace

bool is_python_name(std::string_view name) {
    for (const std::string_view stem : {"python", "pypy", "platform-python"}) {
        if (name.starts_with(stem)) {
            return name.find_first_not_of("0123456789.dmt", stem.size()) == std::string_view::npos;
        }
    }
    return false;
}

bool is_python_command(std::string_view name) {
    return is_python_name(name) || contains(launcher_scripts(), name);
}

void read_python_arguments(const Strings& arguments, Program& program) {
    auto word = arguments.begin();
    const auto end = arguments.end();
    bool has_target = false;
    while (!has_target && word != end && word->starts_with('-') && *word != "-" && *word != "--") {
        if (!word->starts_with("--")) {
            has_target = read_short_options(word, end, program);
        } else if (*word == "--check-hash-based-pycs") {
            word += std::min<std::ptrdiff_t>(2, end - word);
        } else if (word->starts_with("--help") || *word == "--version") {
            has_target = true;
        } else {
            program.flags.push_back(*word++);
        }
    }
    program.interactive = contains(program.flags, "-i");
    if (has_target) {
        return;
    }
    word += word != end && *word == "--" ? 1 : 0;
    if (word == end) {
        program.target = {Target::Type::standard_input};
        program.interactive = true;
    } else {
        program.target = {
            *word == "-" ? Target::Type::standard_input : Target::Type::script, *word, {word + 1, end}};
    }
}

std::string before_arguments(const std::string& word) {
    // An address may hold a password.
    if (const std::size_t colon = word.find(':');
        colon < word.find(' ') && word.find('@', colon) != std::string::npos) {
        return before_arguments(word.substr(0, colon)) + ":...";
    }
    // A path may have blanks of its own, as far as the name of a script or a Python.
    const std::size_t end_of_path = is_python_command(file_name(word)) ? word.size()
                                    : contains(word, ".py")            ? word.find(".py")
                                                                       : word.find_first_not_of(" \t\n");
    const std::size_t end =
        std::min({word.find(" -"), word.find('='), word.find_first_of(" \t\n", end_of_path)});
    return end == std::string::npos ? word : word.substr(0, end + 1) + "...";
}

std::string tool_name(const Target& target) {
    if (target.type == Target::Type::module) {
        return target.text.substr(0, target.text.find('.'));
    }
    return target.type == Target::Type::script ? file_name(target.text) : "";
}

}  // namespace torch_env::program
