// Simple commands, and those of them that change the shell itself.
#include <algorithm>

#include "batch/shell.hpp"
#include "batch/utilities.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

bool declares(const std::string& name) {
    return is_one_of(name, "export declare readonly local typeset");
}

// As `cd` does it: by the text, without following links.
std::string without_dots(const std::string& path) {
    Strings kept;
    for (const std::string& part : split(path, '/')) {
        if (part == ".." && !kept.empty()) {
            kept.pop_back();
        } else if (part != "." && part != "..") {
            kept.push_back(part);
        }
    }
    return '/' + join(kept, "/");
}

}  // namespace

std::string Shell::text_of(const Word& word) {
    return expand_text(word, variables_, [this](const Statement& inner) { return substitute(inner); });
}

Strings Shell::fields_of(const std::vector<Word>& words) {
    const std::string name = words.empty() ? "" : words[0].literal();
    Strings fields;
    for (const Word& word : words) {
        if (declares(name) && !word.assigned_name().empty()) {
            fields.push_back(text_of(word));
        } else if (name == "[[") {  // nothing is split there, but a pattern is still beyond us
            const auto is_pattern = [](const Part& part) {
                return !part.quoted && part.text != "[[" &&
                       part.text.find_first_of("*?[") != std::string::npos;
            };
            fields.push_back(std::ranges::any_of(word.parts, is_pattern) ? std::string(unknown)
                                                                         : text_of(word));
        } else {
            std::ranges::copy(
                expand_fields(word, variables_, [this](const Statement& inner) { return substitute(inner); }),
                std::back_inserter(fields));
        }
    }
    return fields;
}

std::string Shell::substitute(const Statement& commands) {
    Shell inner(*this);
    const bool is_one = commands.parts.size() == 1 && commands.parts[0].type == Statement::Type::simple;
    if (const Strings words = is_one ? inner.fields_of(commands.parts[0].words) : Strings{}; !words.empty()) {
        if (words == Strings{"pwd"}) {
            return directory_;
        }
        if (words.size() == 2 && words[0] == "dirname" && is_known(words[1]) && !words[1].ends_with('/')) {
            return parent_path(words[1]);
        }
        // `python -c` is how scripts find a free port.
        const bool asks_python = words.size() == 3 && words[0].starts_with("python") && words[1] == "-c" &&
                                 !contains(words[2], "install") && !contains(words[2], "open(");
        const std::string output = conda_output(words);
        if (!output.empty() || asks_python || (is_harmless(words) && !functions_.contains(words[0]))) {
            return output.empty() ? std::string(unknown) : output;
        }
    }
    if (is_one || !inner.can_pass_over(commands)) {
        stop("the line runs a command for its output");
    }
    return std::string(unknown);
}

void Shell::assign(const std::string& assignment, bool exports) {
    const std::size_t end = std::min(assignment.find_first_of("=+["), assignment.size());
    const std::string name = assignment.substr(0, end);
    const std::string_view rest = std::string_view(assignment).substr(end);
    if (!is_name(name)) {
        stop("the line sets a variable that it does not name");
        return;
    }
    if (!rest.empty()) {
        const std::string value =
            rest.starts_with('=')    ? std::string(rest.substr(1))
            : rest.starts_with("+=") ? fmt::format("{}{}", variables_.find(name).value_or(""), rest.substr(2))
                                     : std::string(unknown);
        if (name == "IFS" || name == "CDPATH" || (steers_python(name) && !is_known(value))) {
            stop(fmt::format("the value of {} is known only when the script runs", name));
        }
        if (name == "LD_LIBRARY_PATH" && !contains(value, variables_.exported.get(name))) {
            progress_->remark = fmt::format(
                "line {} replaces LD_LIBRARY_PATH; to add to it, end the value with :$LD_LIBRARY_PATH",
                place_.line);
        }
        variables_.set(name, value);
    }
    if (exports || allexport_) {
        variables_.mark_exported(name);
    }
}

Outcome Shell::declare(const Strings& words) {
    bool exports = words[0] == "export";
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
        if (is_one_of(*word, "-x -r -a -A -v")) {
            exports = exports || *word == "-x";
        } else if (word->starts_with('-')) {
            return stop(fmt::format("`{}` has an option that is not followed", words[0]));
        } else if (words[0] != "unset") {
            assign(*word, exports);
        } else if (is_known(*word)) {
            variables_.unset(*word);
        } else {
            return stop("the line unsets variables that it does not name");
        }
    }
    return {};
}

Outcome Shell::set_options(const Strings& words) {
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
        const bool on = word->starts_with('-');
        if (*word == "--" || (!on && !word->starts_with('+')) ||
            word->find_first_not_of("-+aeEfhmouvxT") != std::string::npos) {
            return stop("`set` is used in a way that is not followed");
        }
        const std::string letters = *word;
        const std::string name = contains(letters, "o") && word + 1 != words.end() ? *++word : "";
        errexit_ = contains(letters, "e") || name == "errexit" ? on : errexit_;
        allexport_ = contains(letters, "a") || name == "allexport" ? on : allexport_;
        pipefail_ = name == "pipefail" ? on : pipefail_;
    }
    return {};
}

Outcome Shell::change_directory(const Strings& words) {
    const std::string given = words.size() > 1 ? words.back() : variables_.exported.get("HOME");
    const std::string path = without_dots(join_path(directory_, given));
    if (!is_known(given) || given.starts_with('-') || !is_directory(path)) {
        return stop(is_known(given) ? "the folder does not exist yet"
                                    : "the folder is known only when the script runs");
    }
    directory_ = path;
    variables_.set("PWD", path);
    return {};
}

Outcome Shell::leave(const Strings& words) {
    flow_ = words[0] == "return" ? Flow::returned : Flow::exited;
    return words.size() == 1 ? last_
                             : Outcome{is_known(words[1]) ? std::optional(words[1] == "0") : std::nullopt};
}

Outcome Shell::run_words(const Strings& words) {
    const std::string& name = words[0];
    if (!is_known(name) || functions_.contains(name)) {
        return stop(is_known(name) ? named(name) + " is a shell function"
                                   : "the command is known only when the script runs");
    }
    if (declares(name) || name == "unset") {
        return declare(words);
    }
    if (name == "set") {
        return set_options(words);
    }
    if (name == "cd" || (name == "pushd" && words.size() == 2)) {
        return change_directory(words);
    }
    if (name == "exit" || (name == "return" && in_sourced_file_)) {
        return leave(words);
    }
    if (name == "." || (name == "source" && is_bash_)) {
        return source(words);
    }
    if (name == "eval") {
        return run_text(join({words.begin() + 1, words.end()}, " "), "");
    }
    if (name == "exec") {
        Outcome outcome = words.size() > 1 ? run_program({words.begin() + 1, words.end()}) : Outcome{};
        flow_ = words.size() > 1 ? Flow::exited : flow_;
        return outcome;
    }
    if (name == "test" || name == "[" || name == "[[") {
        // The files that a job script tests, such as checkpoints, may change while it waits.
        return {evaluate_test(words, directory_, in_sourced_file_ ? &progress_->reading.places : nullptr)};
    }
    if (name == "alias" && !is_bash_) {
        return stop("this shell expands aliases in scripts");
    }
    if (is_harmless(words) || (name == "shopt" && !contains(words, "expand_aliases"))) {
        if (name == "tee" || name == "touch" || name == "mkdir") {
            std::ranges::transform(words, std::back_inserter(progress_->written), file_name);
        }
        return {usually_succeeds(name) ? std::optional(true) : std::nullopt};
    }
    if (name == "module" || name == "ml") {
        return module(words);
    }
    const bool is_conda = is_one_of(name, "conda mamba micromamba deactivate") || name.starts_with("@conda");
    return is_conda ? conda(words) : run_program(words);
}

Outcome Shell::run_simple(const Statement& statement) {
    const bool is_plain = last_.failing.empty() && last_.succeeded;
    variables_.set("?", is_plain ? (*last_.succeeded ? "0" : "1") : std::string(unknown));
    const auto command = std::ranges::find(statement.words, "", &Word::assigned_name);
    const Strings words = fields_of({command, statement.words.end()});
    if (words.size() == 2 && words[0] == "exit" && statement.words.back().parts[0].text == "?") {
        return leave({"exit"});
    }
    const Variables before = variables_;
    bool is_all_known = true;
    for (auto word = statement.words.begin(); word != command; ++word) {
        const std::string assignment = text_of(*word);
        is_all_known = is_all_known && is_known(assignment);
        assign(assignment, !words.empty());
    }
    if (!goes_on() || words.empty()) {
        return {is_all_known ? std::optional(true) : std::nullopt};
    }
    Outcome outcome = run_words(words);
    // Assignments before a command are for that command alone.
    for (auto word = statement.words.begin(); word != command; ++word) {
        const std::string name = word->assigned_name();
        variables_.unset(name);
        if (const auto value = before.find(name)) {
            variables_.set(name, *value);
            if (before.exported.has(name)) {
                variables_.mark_exported(name);
            }
        }
    }
    return outcome;
}

}  // namespace torch_env::batch
