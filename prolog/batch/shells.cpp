// Another shell that the script starts: its options, its script and what it inherits.
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/activation.hpp"

namespace torch_env::batch {

// By the PWD that it inherits, if that is the same folder, and otherwise with no links.
Value first_folder(const Shell& parent) {
    const Value& folder = parent.directory;
    const Value inherited = parent.variables.passed_on("PWD").value_or("");
    if (inherited == folder || !folder.is_known() || !is_directory(folder.raw())) {
        return folder;
    }
    if (!inherited.is_known()) {
        return Value::unknown();
    }
    return inherited.raw().starts_with('/') && program::is_same_folder(inherited.raw(), folder.raw())
               ? inherited
               : real_path(folder.raw()).value_or(folder.raw());
}

Shell new_shell(const Shell& parent) {
    const bool is_bash = parent.progress->at.is_bash;
    Shell child = parent;
    child.variables = parent.variables.for_child();
    child.functions = is_bash ? parent.functions.exported() : Table();
    child.shadowed.clear();
    child.settings = {
        .expand_aliases = !is_bash,
        .conda = parent.settings.conda,
        .conda_root = parent.settings.conda == Settings::Conda::known ? "" : parent.settings.conda_root};
    child.status = "0";
    child.directory = first_folder(parent);
    child.variables.set("PWD", {.items = {child.directory}, .exported = true});
    for (const auto& [name, value] : {std::pair("IFS", " \t\n"), {"OPTIND", "1"}, {"getopts offset", "1"}}) {
        child.variables.set(name, {{value}});
    }
    for (const char* name : {"PS1", "ZSH_VERSION", "BASH_VERSION", "folder stack"}) {
        child.variables.set(name, {});
    }
    if (is_bash) {
        child.variables.set("BASH_VERSION", {{Value::unknown(Value::Hint::word)}});
        child.variables.set("OSTYPE", {{Value("linux") + Value::unknown()}});
    } else if (child.variables.get("OSTYPE").is_presumed_unset) {
        child.variables.set("OSTYPE", {});
    }
    return child;
}

bool is_shell(const std::string& word) {
    return is_one_of(file_name(word), "bash sh dash");
}

// `words` start a shell. `text` is the content of the script that they name, if the caller has it.
Shells run_shell(const Shell& parent, const Values& words, const std::optional<std::string>& text) {
    const Scope scope(*parent.progress);
    const std::string program = find_on_path(parent, words[0].raw()).path.value_or(words[0].raw());
    const std::optional<Value> input = scope.at.input;
    scope.at = {.place = scope.at.place,
                .statement = scope.at.statement,
                .input = Value::unknown(),
                .is_bash = file_name(real_path(program).value_or(program)) == "bash",
                .captures = scope.at.captures,
                .in_step = scope.at.in_step,
                .without_devices = scope.at.without_devices,
                .step = scope.at.step,
                .copies_in_background = scope.at.copies_in_background,
                .nesting = scope.at.nesting,
                .depth = scope.at.depth};
    Shell child = new_shell(parent);
    std::string letters;
    std::size_t next = 1;
    for (; next < words.size() && words[next].raw().starts_with('-') && !letters.ends_with('-'); ++next) {
        const std::string word = words[next].raw() == "--login" ? "-l" : words[next].raw();
        for (const char letter : is_one_of(word, "--norc --noprofile") ? "" : word.substr(1)) {
            const std::string name =
                letter == 'o' && next + 1 < words.size() ? words[++next].raw() : std::string(1, letter);
            letters += letter;
            if (!contains("cls-", name) && !set_option(child.settings, name, true)) {
                return cannot_follow(parent, Reason::unread_lines,
                                     "the shell has options that are not followed");
            }
        }
    }
    const bool is_inline = contains(letters, "c");
    const bool is_file = !is_inline && !contains(letters, "s") && next < words.size();
    const Value path = is_file ? path_of(parent, words[next]) : Value();
    Result<Value> script = is_inline && next < words.size() ? words[next] : input.value_or(Value::unknown());
    if (is_file) {
        script = text              ? Value(*text)
                 : path.is_known() ? text_of_script(child, path.raw(), longest_script)
                                   : Value::unknown();
    }
    if (!script) {
        if (script.error().kind == ErrorKind::missing && find_sourced(parent, words[next]) == path &&
            looks_at(parent, path.raw())) {
            return run_absent(parent, path.raw(), words[next]);
        }
        const Reason reason =
            script.error().kind == ErrorKind::other ? Reason::changed_files : Reason::unread_lines;
        return cannot_follow(parent, reason, "the shell's script " + script.error().message);
    }
    if (script->raw().starts_with("\xEF\xBB\xBF") || (text && !script->is_known())) {
        return cannot_follow(parent, Reason::bad_script, "the script has a byte order mark, or is not text");
    }
    // Slurm runs a copy of the job's script.
    const Value own_name = is_file && !text                       ? words[next]
                           : is_file                              ? Value::unknown(Value::Hint::own_copy)
                           : is_inline && next + 1 < words.size() ? words[next + 1]
                                                                  : Value::unknown();
    child.variables.set("0", {{own_name}});
    child.variables.set("BASH_SOURCE", is_file ? Variable{{own_name}} : Variable{});
    set_arguments(child, from(words, next + (is_inline ? 2 : is_file ? 1 : 0)));
    Shells results;
    for (Shell& ready : read_startup_files(
             std::move(child), contains(letters, "l") && !contains(shown(words), "--noprofile"))) {
        append(results, ready.goes_on() ? run_text(std::move(ready), *script,
                                                   is_file && words[next].is_known() ? words[next].raw() : "")
                                        : only(std::move(ready)));
    }
    return after_child(parent, std::move(results));
}

Shells cannot_follow(const Shell& shell, Reason reason, const std::string& why) {
    return after_child(shell, lost(subshell_of(shell), reason, why));
}

}  // namespace torch_env::batch
