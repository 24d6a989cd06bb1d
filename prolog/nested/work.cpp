#include "nested/work.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "program/python_line.hpp"
#include "program/snippet.hpp"

namespace torch_env::nested {
namespace {

using TargetType = program::Target::Type;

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
        return !program::only_reports(code_in_container(command.line.words));
    }
    return command.program.kind != program::Kind::python || target.type == TargetType::script ||
           (target.type == TargetType::module && !describes_environment(command)) ||
           (target.type == TargetType::code && !program::only_reports(target.text));
}

bool describes_environment(const Job& command) {
    const program::Target& target = command.program.target;
    return target.type == TargetType::module && target.text == "torch.utils.collect_env";
}

}  // namespace torch_env::nested
