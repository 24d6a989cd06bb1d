// xargs, which counts as its command with arguments that are unknown.
#include "batch/shell.hpp"
#include "program/prefix.hpp"

namespace torch_env::batch {
namespace {

// None for any other command, or for an option that we do not know.
std::optional<Values> command_of_xargs(const Values& words) {
    if (words[0].raw() != "xargs") {
        return std::nullopt;
    }
    std::string mark;  // that each item replaces
    std::size_t next = 1;
    for (; next < words.size() && words[next].raw().starts_with('-'); ++next) {
        const std::string& word = words[next].raw();
        const std::string option = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
        if (is_one_of(option, "-I -n -P -L -d -a")) {
            const std::string value = word != option          ? word.substr(2)
                                      : ++next < words.size() ? words[next].raw()
                                                              : "";
            mark = option == "-I" ? value : mark;
        } else if (!is_one_of(word, "-0 -r -t -0r -r0 --null --no-run-if-empty") &&
                   !(word != option && is_one_of(option, "--max-args --max-procs --delimiter"))) {
            return std::nullopt;
        }
    }
    Values command = from(words, next);
    // One of the user's own may be a script that does anything.
    if (command.empty() || !command[0].is_known() || contains(command[0].raw(), "/") ||
        !Value(mark).is_known()) {
        return std::nullopt;
    }
    if (mark.empty()) {
        command.push_back(Value::any_words());
    }
    for (Value& word : std::span(command).subspan(1)) {
        if (!mark.empty() && contains(word.raw(), mark)) {
            word = replace_all(word.raw(), mark, Value::unknown().raw());
        }
    }
    // What it reads may be commands.
    program::Program ignored;
    const bool starts_another = command[0].raw() == "srun" || programs_among(shown(command)).size() > 1 ||
                                program::strip_prefix(shown(command), ignored);
    return starts_another ? std::nullopt : std::optional(command);
}

}  // namespace

// xargs runs its command any number of times, so only what it may do to files counts.
std::optional<Shells> run_xargs(const Shell& shell, const Values& words) {
    const std::optional<Values> command = command_of_xargs(words);
    if (!command || mentions_python(words)) {
        return std::nullopt;
    }
    Shell child = subshell_of(shell);
    std::optional<Shells> results = run_utility(child, *command);
    if (!results) {
        results = run_other_program(std::move(child), *command, Reason::other_program,
                                    "`xargs` is not a Python command");
    }
    return each(after_child(shell, *std::move(results)), [&shell](Shell way) {
        way.output = shell.output;
        way.made.clear();
        print(way, Value::unknown());
        return as_usual(std::move(way));
    });
}

}  // namespace torch_env::batch
