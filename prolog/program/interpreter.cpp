#include "program/interpreter.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "core/ownership.hpp"
#include "program/activation.hpp"
#include "program/packages.hpp"
#include "program/probe.hpp"
#include "program/python_line.hpp"

namespace torch_env::program {
namespace {

using Failure = StartFailure::Type;

std::string type_name(const Target& target) {
    constexpr std::array in_order_of_type{"script", "module", "code", "input", "nothing"};
    return in_order_of_type.at(static_cast<std::size_t>(target.type));
}

// As argparse would see it, which takes -vh and --he too.
bool is_help_option(const std::string& word) {
    return word.starts_with("--") ? word.size() > 2 && std::string_view("--help").starts_with(word)
                                  : word.starts_with('-') && contains(word, "h");
}

Strings probe_arguments(const Program& program, const Environment& environment) {
    const bool skips_first_line = contains(program.flags, "-x");
    Strings arguments{environment.get("SINGULARITY_CONTAINER"),
                      std::ranges::any_of(program.target.arguments, is_help_option) ? "help" : "",
                      skips_first_line    ? "input"
                      : program.runs_copy ? "copy"
                                          : type_name(program.target),
                      program.target.text};
    if (program.launcher && program.launcher->worker) {
        const Target& worker = *program.launcher->worker;
        arguments.insert(arguments.end(), {type_name(worker), worker.text,
                                           program.launcher->extends_python_path ? program.directory : ""});
    }
    return arguments;
}

bool manages_packages(const Target& target) {
    const std::string name = tool_name(target);
    return target.type == Target::Type::nothing || target.text == "torch.utils.collect_env" ||
           name.starts_with("pip3") ||
           is_one_of(name, "pip ensurepip venv virtualenv uv build conda pipx poetry");
}

StartFailure exec_failure(const Program& program, const Error& error) {
    const bool is_the_file = error.kind != ErrorKind::other;
    return {is_the_file && is_directory(program.directory) ? Failure::cannot_execute : Failure::no_answer,
            error.message};
}

StartFailure early_end(const ProcessOutcome& outcome, bool reached_our_code) {
    StartFailure failure{Failure::no_answer, "it " + outcome.ending(), outcome.errors, outcome.signal};
    const auto says = [&outcome](std::string_view text) { return contains(outcome.errors, text); };
    if (outcome.timed_out) {
        failure.type = Failure::timed_out;
    } else if (reached_our_code || outcome.succeeded()) {
        failure.detail += " without an answer";
    } else if (outcome.signal != 0) {
        failure.type = Failure::signal;
    } else if (says("error while loading shared libraries") || says("symbol lookup error") ||
               says("not found (required by")) {
        failure.type = Failure::library;
    } else {
        failure.type = Failure::exited;
    }
    return failure;
}

Certainty certainty_of(long level) {
    return static_cast<Certainty>(std::clamp(level, 0L, static_cast<long>(Certainty::certain)));
}

void add_import(const Record& record, Script& script) {
    const std::string module = record.text(1);
    const std::string name = module.substr(0, module.find('.'));
    const Certainty certainty = certainty_of(record.number(3));
    const Place place{record.text(4), static_cast<int>(record.number(5))};
    auto import = std::ranges::find(script.imports, name, &Import::name);
    if (import == script.imports.end()) {
        import = script.imports.insert(
            import, {name, module == name ? record.text(2) : "", certainty, place, {}, {}, record.rest(6)});
    } else if (certainty > import->certainty) {
        import->certainty = certainty;
        import->place = place;
        import->modules.clear();
    }
    if (certainty == import->certainty && !contains(import->modules, module)) {
        import->modules.push_back(module);
    }
}

Problem read_problem(const Record& record) {
    const std::string kind = record.text(1);
    return {.type = kind == "target"       ? Problem::Type::no_target
                    : kind == "syntax"     ? Problem::Type::syntax
                    : kind == "shadow"     ? Problem::Type::shadowed_module
                    : kind == "annotation" ? Problem::Type::annotation
                                           : Problem::Type::missing_import,
            .certainty = certainty_of(record.number(2)),
            .place = {record.text(3), static_cast<int>(record.number(4))},
            .subject = record.text(5),
            .message = record.text(6),
            .source = record.text(7),
            .doubt = record.text(8),
            .needs = record.text(9),
            .guessed = record.number(10) != 0,
            .earlier = static_cast<std::size_t>(record.number(11))};
}

void add_shadow(const std::string& name, const std::string& file, Script& script) {
    script.problems.push_back({Problem::Type::shadowed_module, Certainty::likely, {file}, name});
}

void add_package(const Record& record, Interpreter& interpreter) {
    const Package package{record.text(1), record.text(2), record.rest(4)};
    if (package.folder.empty()) {
        add_shadow(package.name, record.text(3), interpreter.script);
    } else if (package.name == "torch") {
        interpreter.torch = package;
    } else {
        interpreter.backends.push_back(package);
    }
}

void read_record(const Record& record, Interpreter& interpreter) {
    Script& script = interpreter.script;
    if (record.is("version")) {
        interpreter.version = Version::of(record.text(1));
    } else if (record.is("python")) {
        interpreter.executable = record.text(1).empty() ? interpreter.executable : record.text(1);
        interpreter.prefix = record.text(2);
        interpreter.base_prefix = record.text(3);
    } else if (record.is("path")) {
        interpreter.script_folder = record.text(1);
        interpreter.path = record.rest(2);
    } else if (record.is("suffixes")) {
        interpreter.extension_suffixes = record.rest(1);
    } else if (record.is("user-site")) {
        interpreter.user_site = contains(interpreter.path, record.text(1)) ? record.text(1) : "";
    } else if (record.is("externally-managed")) {
        interpreter.externally_managed = true;
    } else if (record.is("metadata")) {
        for (const std::string& entry : record.rest(2)) {
            interpreter.distributions.push_back(read_distribution(record.text(1), entry));
        }
    } else if (record.is("package")) {
        add_package(record, interpreter);
    } else if (record.is("contained")) {
        interpreter.failure = {Failure::contained, "the interpreter runs in the container " + record.text(1)};
    } else if (record.is("import")) {
        add_import(record, script);
    } else if (record.is("statement")) {
        script.statements.push_back({record.text(1),
                                     certainty_of(record.number(2)),
                                     {record.text(3), static_cast<int>(record.number(4))},
                                     record.text(5),
                                     record.text(6)});
    } else if (record.is("variable")) {
        script.statements.push_back({.variable = record.rest(1)});
    } else if (record.is("source")) {
        script.files.push_back(record.text(1));
    } else if (record.is("earlier")) {
        script.import_order.push_back(record.text(1));
    } else if (record.is("problem")) {
        script.problems.push_back(read_problem(record));
    } else if (record.is("shadow")) {
        add_shadow(record.text(1), record.text(2), script);
    } else if (record.is("unread")) {
        script.not_read = record.text(1);
    } else if (record.is("unfollowed")) {
        script.has_unread_modules = true;
    } else if (record.is("unrun")) {
        script.start_up_doubt = record.text(1);
    } else if (record.is("crash")) {
        script.not_read = "reading it failed with " + record.text(1);
    }
}

// `python tools/train.py` does not search the project's root, which surprises many.
std::string folder_holding(const std::string& module, const Program& program,
                           const Interpreter& interpreter) {
    for (const std::string& folder : {program.directory, parent_path(interpreter.script_folder)}) {
        const std::string stem = join_path(folder, module);
        if (folder != "." && !contains(interpreter.path, folder) &&
            (exists(stem + ".py") || is_directory(stem))) {
            return folder;
        }
    }
    return "";
}

EnvironmentKind environment_kind(const Interpreter& interpreter) {
    if (interpreter.prefix != interpreter.base_prefix) {
        const std::string settings = read_file(interpreter.prefix + "/pyvenv.cfg").value_or("");
        return contains(settings, "\nuv = ") ? EnvironmentKind::uv : EnvironmentKind::venv;
    }
    return is_conda_prefix(interpreter.prefix) ? EnvironmentKind::conda : EnvironmentKind::system;
}

}  // namespace

const Import* Script::import_of(std::string_view name) const {
    const auto found = std::ranges::find(imports, name, &Import::name);
    return found == imports.end() ? nullptr : &*found;
}

const Distribution* Interpreter::distribution(std::string_view name) const {
    const auto found = std::ranges::find(distributions, normalise_name(name), &Distribution::name);
    return found == distributions.end() ? nullptr : &*found;
}

Interpreter ask_interpreter(const Program& program, const Environment& environment, Deadline deadline,
                            const std::function<void()>& meanwhile) {
    Interpreter interpreter{.executable = program.interpreter, .directory = program.directory};
    const auto failed = [&](StartFailure failure) {
        return Interpreter{std::move(failure), program.interpreter, interpreter.version};
    };
    // Root's own wrapper cannot be told from the site's.
    if (program.wrapped && (getuid() == 0 || is_users_own(program.interpreter))) {
        return failed(
            {Failure::not_asked, program.interpreter + " is a script of your own, which is never run"});
    }
    ProcessRequest request = probe_request(program, environment, "torch_env_probe", "describe",
                                           probe_arguments(program, environment));
    request.meanwhile = meanwhile;
    const Result<ProcessOutcome> outcome = run_process(request, deadline);
    if (!outcome) {
        return failed(exec_failure(program, outcome.error()));
    }
    const std::optional<std::vector<Record>> records = read_records(outcome->output);
    if (!records || records->empty()) {
        return failed(early_end(*outcome, records.has_value()));
    }
    for (const Record& record : *records) {
        if (!program.container || !record.is("contained")) {
            read_record(record, interpreter);
        }
    }
    if (interpreter.version < Version{{3, 6}}) {
        return failed({Failure::too_old, "it is Python " + interpreter.version.str()});
    }
    if (interpreter.failure || !records->back().is("end")) {
        return failed(interpreter.failure.value_or(early_end(*outcome, true)));
    }
    interpreter.kind = environment_kind(interpreter);
    interpreter.manifest = program.runner ? program.runner->manifest : "";
    interpreter.externally_managed =
        interpreter.externally_managed && interpreter.kind == EnvironmentKind::system;
    interpreter.script.manages_packages = manages_packages(program.target);
    for (Problem& problem : interpreter.script.problems) {
        if (problem.type == Problem::Type::missing_import &&
            problem.subject.find_first_of(".:") == std::string::npos) {
            problem.nearby = folder_holding(problem.subject, program, interpreter);
        } else if (const std::string name = before_arguments(problem.subject);
                   problem.type == Problem::Type::no_target && name != problem.subject) {
            problem.misquoted = !name.ends_with(":...");
            problem.subject = name;
            problem.place.file = join_path(program.directory, name);
        }
    }
    inspect_packages(interpreter);
    return interpreter;
}

}  // namespace torch_env::program
