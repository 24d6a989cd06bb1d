#include "nested/earlier_lines.hpp"

#include <algorithm>

#include "batch/value.hpp"
#include "core/check.hpp"
#include "core/files.hpp"
#include "program/mentions.hpp"
#include "program/well_known.hpp"

namespace torch_env::nested {
namespace {

constexpr std::string_view ways_to_start_programs = "subprocess system popen spawn exec runpy";
constexpr std::string_view ways_to_bring_code =
    "import_module __import__ shutil copy_tree extract symlink download urllib requests hub. .pth .py\" .py'";

bool may_install_or_rewrite(const Job& command, const Strings& places) {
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

// Any program may write a module of the user's own. A well-known package takes one that can install.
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

// The script then counts on something to make it.
bool has_missing_folder(const batch::Command& line) {
    return std::ranges::any_of(line.environment.list("PYTHONPATH"), [&line](const std::string& folder) {
        return !exists(join_path(line.directory, folder));
    });
}

}  // namespace

bool EarlierLines::may_make(const Finding& finding, const Job& command) {
    const batch::Command& line = command.line;
    const Declaration& check = check_of(finding);
    if (const std::string& file = finding.cause.file;
        command.program.kind == program::Kind::container && !file.empty() &&
        (!batch::Value::from_shown(file).is_known() || line.changes.touches(file))) {
        return true;
    }
    const auto may_make_it = [&](const Job* other) {
        const std::string& name = finding.cause.needs;
        return other == nullptr || finding.cause.kind != Cause::Kind::no_module || has_missing_folder(line) ||
               remembered(*other, name, [&] { return may_make_module(*other, name); });
    };
    const bool after_python = follows_working(command, may_make_it);
    if (check.needs == Needs::imports || check.needs == Needs::packages) {
        return line.changes.may_change_packages ||
               (check.earlier_command_may_mend && (after_python || line.changes.may_add_modules));
    }
    // A program on PATH comes only with a package, and the reading knows of those.
    const bool is_on_path =
        command.program.kind == program::Kind::not_found && !contains(command.program.name, "/");
    const bool is_module = command.program.python_code().type == program::Target::Type::module;
    return check.earlier_command_may_mend && !is_on_path &&
           (after_python || line.changes.may_add_files || (is_module && line.changes.may_add_modules));
}

bool EarlierLines::may_change_environment(const Job& command) {
    return follows_working(command, [this](const Job* other) {
        return other != nullptr && remembered(*other, "", [&] {
                   return may_install_or_rewrite(*other, script_->reading.value().places);
               });
    });
}

bool EarlierLines::follows_working(const Job& command, const std::function<bool(const Job*)>& fits) const {
    using batch::Judged;
    for (std::size_t index = 0; command.line.changes.after_python && index < command.line.follows; ++index) {
        const Judged& other = (*judged_)[index];
        const auto job =
            std::ranges::find(script_->commands, index, [](const Job& one) { return one.line.index; });
        if (index != command.line.index && other.fault != Judged::Fault::fails &&
            other.work != Judged::Work::none && !other.is_viewer &&
            fits(job == script_->commands.end() ? nullptr : &*job)) {
            return true;
        }
    }
    return false;
}

bool EarlierLines::remembered(const Job& program, const std::string& question,
                              const std::function<bool()>& ask) {
    const auto [answer, is_new] = answers_.try_emplace({&program, question});
    return answer->second = is_new ? ask() : answer->second;
}

}  // namespace torch_env::nested
