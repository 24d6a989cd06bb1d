#include "nested/work.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env::nested {
namespace {

using TargetType = program::Target::Type;

// What banners and tests call, and the keywords that a bracket may follow.
constexpr std::string_view harmless =
    "print pprint exit format join split strip len str repr int float bool round min max sum sorted list "
    "range enumerate type hasattr getattr items keys get load safe_load read open version python_version "
    "platform uname getenv getcwd exists cpu_count socket bind getsockname close gethostname gethostbyname "
    "randint uuid4 generate_id device device_count current_device mem_get_info get_arch_list get_num_threads "
    "devices tensor zeros ones rand randn cuda to if else elif and or not in for assert except";

// Each name in the code, strings and comments included, with a "(" if it is called.
Strings names_in_code(const std::string& code) {
    Strings names{""};
    for (const char letter : code) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '(') {
            names.back() += letter;
        }
        if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_' && !names.back().empty()) {
            names.emplace_back();
        }
    }
    return names;
}

bool is_harmless_call(const std::string& name) {
    return name.empty() || is_one_of(name, harmless) || name.starts_with("is_") ||
           name.starts_with("get_device_");
}

// A module of the user's may do its work as it is imported.
bool imports_own_module(const std::string& statement, const batch::Command& line) {
    const Strings names = names_in_code(statement);
    Strings folders = line.environment.list("PYTHONPATH");
    std::erase_if(folders, [](const std::string& folder) { return contains(folder, "-packages"); });
    folders.emplace_back(".");
    const auto is_own = [&](const std::string& name) {
        return std::ranges::any_of(folders, [&](const std::string& folder) {
            const std::string path = join_path(join_path(line.directory, folder), name);
            return !name.empty() && exists(path + (is_directory(path) ? "" : ".py"));
        });
    };
    return contains(names, "import") && std::ranges::any_of(names, is_own);
}

bool only_reports(const std::string& code, const batch::Command& line) {
    constexpr std::size_t longest_banner = 2000;
    if (code.size() > longest_banner) {
        return false;
    }
    const Strings names = names_in_code(code);
    const auto may_work = [](const std::string& name) {
        return name.ends_with('(') && !is_harmless_call(name.substr(0, name.size() - 1));
    };
    const auto imports_own = [&line](const std::string& statement) {
        return imports_own_module(statement, line);
    };
    const auto reports = [](const std::string& name) { return is_one_of(name, "print( exit( assert"); };
    const auto is_mode = [&code](const char* text) { return contains(code, text); };
    const bool opens_to_write =
        contains(names, "open(") &&
        std::ranges::any_of(std::array{"'w", "\"w", "'a'", "\"a\"", "'x'", "\"x\"", "mode"}, is_mode);
    return std::ranges::any_of(names, reports) && !opens_to_write && std::ranges::none_of(names, may_work) &&
           std::ranges::none_of(split(replace_all(code, ";", "\n"), '\n'), imports_own);
}

// What follows `python -c` in a container's command, if it ends so.
std::string code_in_container(const Strings& words) {
    const auto python = std::ranges::find_if(
        words, [](const std::string& word) { return program::is_python_command(file_name(word)); });
    return words.end() - python == 3 && python[1] == "-c" ? python[2] : "";
}

}  // namespace

bool does_real_work(const Job& command) {
    const program::Target& target = command.program.target;
    if (command.program.kind == program::Kind::container) {
        return !only_reports(code_in_container(command.line.words), command.line);
    }
    return command.program.kind != program::Kind::python || target.type == TargetType::script ||
           (target.type == TargetType::module && !describes_environment(command)) ||
           (target.type == TargetType::code && !only_reports(target.text, command.line));
}

bool describes_environment(const Job& command) {
    const program::Target& target = command.program.target;
    return target.type == TargetType::module && target.text == "torch.utils.collect_env";
}

}  // namespace torch_env::nested
