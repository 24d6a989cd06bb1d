#include "nested/work.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "nested/snippet.hpp"
#include "program/mentions.hpp"
#include "program/python_line.hpp"
#include "program/well_known.hpp"

namespace torch_env::nested {
namespace {

using TargetType = program::Target::Type;

constexpr std::string_view ways_to_start_programs = "subprocess system popen spawn exec runpy";
constexpr std::string_view ways_to_bring_code =
    "import_module __import__ shutil copy_tree extract symlink download urllib requests hub. .pth .py\" .py'";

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
        return !only_reports(code_in_container(command.line.words));
    }
    return command.program.kind != program::Kind::python || target.type == TargetType::script ||
           (target.type == TargetType::module && !describes_environment(command)) ||
           (target.type == TargetType::code && !only_reports(target.text));
}

bool may_change_environment(const Job& command, const Strings& places) {
    const program::Interpreter* const python = command.working_interpreter();
    if (python == nullptr) {
        return false;
    }
    const auto mentions = [&](const Strings& words) {
        return program::mention_of(command.program, python->script, words).has_value();
    };
    Strings signs{"import pip", "from pip"};
    for (const std::string& place : places) {
        if (place.ends_with(".sh") || place.ends_with(".env")) {
            signs.push_back(file_name(place));
        }
    }
    return mentions(signs) ||
           (mentions(split(ways_to_start_programs, ' ')) && mentions(split("pip uv conda install .sh", ' ')));
}

bool may_make_module(const Job& command, const std::string& name) {
    const std::string top = name.substr(0, name.find_first_of(".:"));
    const program::Interpreter* const python = command.working_interpreter();
    // Users give these two names to modules of their own as well.
    if (python == nullptr || !program::is_well_known_module(top) || is_one_of(top, "datasets evaluate")) {
        return true;
    }
    Strings signs = split(fmt::format("{} {} {}", ways_to_start_programs, ways_to_bring_code, top), ' ');
    const auto may_do_anything = [](const program::Import& import) {
        return import.name == "pip" || !program::is_well_known_module(import.name);
    };
    const program::Script& script = python->script;
    return script.files.empty() || !script.not_read.empty() || script.has_unread_modules ||
           std::ranges::any_of(script.imports, may_do_anything) ||
           program::mention_of(command.program, script, signs) ||
           contains(join(command.program.target.arguments, " "), top);
}

bool describes_environment(const Job& command) {
    const program::Target& target = command.program.target;
    return target.type == TargetType::module && target.text == "torch.utils.collect_env";
}

}  // namespace torch_env::nested
