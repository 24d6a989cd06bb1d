#include "nested/earlier_lines.hpp"

#include <algorithm>

#include "batch/value.hpp"
#include "core/check.hpp"
#include "core/files.hpp"
#include "packages/program.hpp"
#include "program/mentions.hpp"
#include "program/well_known.hpp"

namespace torch_env::nested {
namespace {

constexpr std::string_view ways_to_start_programs = "subprocess system popen spawn exec runpy";
constexpr std::string_view ways_to_unpack =
    "shutil copy_tree extract symlink rename( download urllib requests";
constexpr std::string_view ways_to_write_code = ".pth .py\" .py'";

// In its code or its arguments.
bool mentions(const Job& command, const Strings& words) {
    const std::string arguments = join(command.program.python_code().arguments, " ");
    return std::ranges::any_of(words, [&](const std::string& word) { return contains(arguments, word); }) ||
           program::mention_of(command.program, command.interpreter->script, words);
}

// Training programs start others too, so one that imports torch must also speak of an installer.
bool may_run_installer(const Job& command) {
    const bool is_errand = command.interpreter->script.import_of("torch") == nullptr;
    return mentions(command, {"import pip", "from pip"}) ||
           (is_errand && mentions(command, split("subprocess os.system os.popen", ' '))) ||
           (mentions(command, split(ways_to_start_programs, ' ')) &&
            mentions(command, split("pip uv conda install .sh", ' ')));
}

// By which a program would name the shell's files, other than an environment's own.
Strings names_of(const std::set<std::string>& shell_files) {
    Strings names;
    for (const std::string& file : shell_files) {
        if (file_name(file) != "activate") {
            names.push_back(file_name(file));
        }
        if (file.ends_with(".sh")) {
            names.insert(names.end(), {".sh'", ".sh\""});
        }
    }
    return names;
}

// Any program may write a module of the user's own. A well-known package takes one that can install.
bool may_make_module(const Job& command, const std::string& name) {
    const std::string top = program::top_module(name);
    const program::Interpreter* const python = command.working_interpreter();
    // Users give these two names to modules of their own as well.
    if (python == nullptr || !program::is_well_known_module(top) || is_one_of(top, "datasets evaluate")) {
        return true;
    }
    const Strings signs = split(fmt::format("{} {} {} import_module __import__ hub. {}",
                                            ways_to_start_programs, ways_to_unpack, ways_to_write_code, top),
                                ' ');
    const auto may_do_anything = [](const program::Import& import) {
        return import.name == "pip" || !program::is_well_known_module(import.name);
    };
    const program::Script& script = python->script;
    return script.files.empty() || !script.not_read.empty() || script.has_unread_modules ||
           std::ranges::any_of(script.imports, may_do_anything) || mentions(command, signs);
}

// On a search path, so the script counts on something to make it.
bool has_missing_folder(const batch::Command& line, const Job& script) {
    Strings folders = line.environment.list("PATH");
    // Start-up files name many that do not exist.
    const Strings usual = script.environment.list("PATH");
    std::erase_if(folders, [&usual](const std::string& folder) {
        return contains(usual, folder) || is_inside(folder, "/usr");
    });
    std::ranges::copy(line.environment.list("PYTHONPATH"), std::back_inserter(folders));
    return !std::ranges::all_of(
        folders, [&line](const std::string& folder) { return exists(join_path(line.directory, folder)); });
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
        return other == nullptr || finding.cause.kind != Cause::Kind::no_module ||
               has_missing_folder(line, *script_) ||
               remembered(*other, name, [&] { return may_make_module(*other, name); });
    };
    const bool after_python = follows_working(command, may_make_it);
    if (check.needs == Needs::imports || check.needs == Needs::packages) {
        return line.changes.may_change_packages ||
               (check.earlier_command_may_mend && (after_python || line.changes.may_add_modules));
    }
    // As by `2to3 -w $(find …)`.
    if (finding.id == packages::script_syntax && line.changes.may_add_modules) {
        return true;
    }
    // A program on PATH comes only with a package, and the reading knows of those.
    const bool is_on_path =
        command.program.kind == program::Kind::not_found && !contains(command.program.name, "/");
    const bool is_module = command.program.python_code().type == program::Target::Type::module;
    return check.earlier_command_may_mend && !is_on_path &&
           (after_python || line.changes.may_add_files || (is_module && line.changes.may_add_modules));
}

bool EarlierLines::may_mend(const Finding& finding, const Job& command) {
    // Of what would mend this fault in particular.
    Strings signs;
    if (has_missing_folder(command.line, *script_)) {
        signs = split(ways_to_unpack, ' ');
    }
    if (const std::string& package = finding.cause.package;
        finding.id == packages::script_syntax ||
        (check_of(finding).needs == Needs::packages && package != "torch")) {
        std::ranges::copy(split(fmt::format("{} {}", ways_to_write_code, package), ' '),
                          std::back_inserter(signs));
    }
    const auto may_do_it = [&](const Job& other) {
        // An installed tool's code is not read.
        const bool is_unread = other.interpreter->script.files.empty();
        return may_run_installer(other) || mentions(other, names_of(script_->reading.value().shell_files)) ||
               (!signs.empty() && (is_unread || mentions(other, signs)));
    };
    return follows_working(command, [&](const Job* other) {
        return other != nullptr && other->working_interpreter() != nullptr &&
               remembered(*other, " " + join(signs, " "), [&] { return may_do_it(*other); });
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
