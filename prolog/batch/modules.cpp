// The lines that only the real tool can follow: `module`, and the site's files under /etc.
#include <algorithm>
#include <utility>

#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_answers = 16;
constexpr long most_module_lines = 200;

// Ways through the script often ask the same, with the same environment.
const Progress::Answer& ask(const Shell& shell, const Strings& question,
                            const std::function<Result<Effect>(const Environment&)>& tool) {
    std::vector<Progress::Answer>& answers = shell.progress->answers;
    for (const Progress::Answer& answer : answers) {
        const auto is_same = [&](const std::string& name) {
            return answer.variables.passed_on(name) == shell.variables.passed_on(name);
        };
        if (answer.question == question &&
            std::ranges::all_of(answer.variables.differences(shell.variables), is_same)) {
            return answer;
        }
    }
    answers.erase(answers.begin(), answers.begin() + (answers.size() == most_answers ? 1 : 0));
    const Environment environment = environment_of(shell.variables, *shell.progress);
    Progress::Answer& answer =
        answers.emplace_back(Progress::Answer{question, shell.variables, tool(environment)});
    if (answer.effect) {
        answer.patch = environment.changes_to(std::exchange(answer.effect->environment, {}));
    }
    return answer;
}

Shells take_effect(Shell shell, const Progress::Answer& answer, const std::string& status) {
    const Effect effect = *answer.effect;
    shell.variables.apply(answer.patch);
    for (const std::string& name : effect.functions) {
        import_function(shell, name, "");
    }
    if (effect.is_unknown) {
        shell.progress->reading.stopped_at_preview = true;
        return lost(std::move(shell), Reason::module, effect.why_unknown);
    }
    return each(run_text(std::move(shell), effect.lines),
                [&status](Shell after) { return with_status(std::move(after), status); });
}

const Progress::Answer& ask_module_system(const Shell& shell, const Strings& arguments) {
    return ask(shell, arguments, [&](const Environment& environment) {
        ++shell.progress->module_lines;
        return shell.progress->tools.module(arguments, environment);
    });
}

// Both module systems take the first four letters of these for the whole.
std::string whole_verb(const std::string& start) {
    const Strings verbs = split("purge unload switch", ' ');
    const auto verb =
        std::ranges::find_if(verbs, [&start](const std::string& one) { return one.starts_with(start); });
    return start.size() >= 4 && verb != verbs.end() ? *verb : start;
}

// Why the module system cannot be asked on this way, whatever the line says; or nothing.
std::string obstacle_to_modules(const Shell& shell) {
    const auto is_unsure = [&shell](const std::string& folder) {
        return contains(folder, {&Value::gap, 1}) || shell.changes.touches_inside(folder);
    };
    return !shell.settings.has_module ? "this shell has no `module`"
           : std::ranges::any_of(split(shell.variables.value("MODULEPATH").raw(), ':'), is_unsure)
               ? "an earlier line may change the modulefiles"
               : "";
}

// Whether one load of these succeeds with no line for the shell, and replaces or reloads nothing.
bool only_adds(const Shell& shell, const Strings& arguments) {
    if (!shell.goes_on() || shell.lost || is_function(shell, "module") ||
        !obstacle_to_modules(shell).empty() || shell.progress->module_lines >= most_module_lines) {
        return false;
    }
    const Progress::Answer& answer = ask_module_system(shell, arguments);
    const auto change = answer.patch.find("LOADEDMODULES");
    if (!answer.effect || answer.effect->fails || answer.effect->is_unknown ||
        !answer.effect->lines.empty() || change == answer.patch.end()) {
        return false;
    }
    const Strings before = split(shell.variables.passed_on("LOADEDMODULES").value_or("").raw(), ':');
    const Strings after = split(change->second.value_or(""), ':');
    const auto [differs, added] = std::ranges::mismatch(before, after);
    // Each is there, in its turn.
    auto wanted = arguments.begin() + 1;
    for (auto loaded = added; loaded != after.end() && wanted != arguments.end(); ++loaded) {
        wanted += is_inside(*loaded, *wanted) ? 1 : 0;
    }
    return differs == before.end() && wanted == arguments.end();
}

}  // namespace

void foresee_module_lines(Progress& progress, const Statement& list) {
    if (std::ssize(list.parts) <= most_module_lines) {
        return;
    }
    std::set<std::string> asked;
    for (auto line = list.parts.begin(); line != list.parts.end(); ++line) {
        if (is_plain_load(*line) && (line == list.parts.begin() || !is_plain_load(line[-1]))) {
            asked.insert(line->words.back().literal());
        }
    }
    progress.module_lines += std::ssize(asked) > most_module_lines ? std::ssize(asked) : 0;
}

bool is_plain_load(const Statement& statement) {
    const auto is_spelt = [](const Word& word) {
        const std::string name = word.literal();
        return shell_quote(name) == name && !name.starts_with('-') && !contains(name, "=");
    };
    const std::vector<Word>& words = statement.words;
    return statement.type == Statement::Type::simple && statement.redirections.empty() && words.size() > 2 &&
           words[0].literal() == "module" && is_one_of(words[1].literal(), "load add") &&
           std::ranges::all_of(words, is_spelt);
}

std::optional<Values> as_one_load(const Shells& shells, std::span<const Statement> lines) {
    if (lines.size() < 2) {
        return std::nullopt;
    }
    Strings arguments{"load"};
    for (const Statement& line : lines) {
        std::transform(line.words.begin() + 2, line.words.end(), std::back_inserter(arguments),
                       std::mem_fn(&Word::literal));
    }
    if (!std::ranges::all_of(shells, [&](const Shell& shell) { return only_adds(shell, arguments); })) {
        return std::nullopt;
    }
    Values words{Value("module")};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
}

bool is_module_setup(const std::string& path) {
    const std::string lower = to_lower(path);
    return (contains(lower, "lmod") || contains(lower, "modules")) &&
           file_name(parent_path(path)) == "init" && is_one_of(file_name(path), "bash sh profile profile.sh");
}

void set_up_modules(Shell& shell) {
    shell.settings.has_module = true;
    for (const char* name :
         {"MODULEPATH", "MODULESHOME", "MODULES_CMD", "LMOD_CMD", "LMOD_DIR", "LMOD_PKG"}) {
        if (shell.variables.get(name).items.empty()) {
            shell.variables.set(name, Variable::unknown());
        }
    }
}

// With the text that bash gave it when it was exported, if it was.
void import_function(Shell& shell, const std::string& name, const std::string& text) {
    shell.settings.has_conda = shell.settings.has_conda || name == "conda";
    shell.settings.has_module = shell.settings.has_module || name == "module";
    if (is_one_of(name, "conda module ml which") || (text.empty() && is_everyday(name))) {
        return;
    }
    const Statement& all =
        parsed(*shell.progress, text.empty() ? "" : "f " + text, shell.progress->at.place.line);
    const bool is_read = all.parts.size() == 1 && all.parts[0].type == Statement::Type::function;
    define(shell, name, is_read ? all.parts[0].parts.data() : nullptr);
}

Shells source_system_file(Shell shell, const std::string& path) {
    const Tools& tools = shell.progress->tools;
    const Progress::Answer& answer = ask(shell, {".", path}, [&](const Environment& environment) {
        return tools.source_system_file(path, environment);
    });
    if (!answer.effect) {
        return lost(std::move(shell), Reason::module, path + " fails here");
    }
    const Strings before = split(shell.variables.value("PATH").raw(), ':');
    Shells results = take_effect(std::move(shell), answer, "0");
    for (Shell& after : results) {
        const Strings now = split(after.variables.value("PATH").raw(), ':');
        if (!std::ranges::all_of(before,
                                 [&now](const std::string& folder) { return contains(now, folder); })) {
            after.remark = std::make_shared<const std::string>(
                path + " resets PATH, as it does under `bash -l`; srun brings the profile's folders back");
        }
        after.settings.has_module = after.settings.has_module ||
                                    after.variables.passed_on("BASH_FUNC_module%%") ||
                                    is_module_setup(after.variables.value("BASH_ENV").raw());
    }
    return results;
}

Shells module(Shell shell, const Values& words) {
    constexpr std::string_view verbs =
        "load add try-load unload rm del swap switch sw purge reset restore use unuse";
    Strings arguments = shown(from(words, 1));
    const auto is_plain = [](const std::string& word) { return !word.starts_with('-'); };
    const auto verb = std::ranges::find_if(arguments, is_plain);
    if (verb != arguments.end() && words[0].raw() == "module") {
        *verb = whole_verb(*verb);
    }
    const std::string action = verb == arguments.end() ? "" : *verb;
    if (shell.lost || (action.empty() && words.size() == 1) ||
        is_one_of(action,
                  "list li avail av show display spider whatis help keyword is-loaded is-avail savelist")) {
        print(shell, Value::unknown());
        return as_usual(std::move(shell));
    }
    // Other users can read the arguments of the module command.
    const auto may_be_secret = [&shell](const std::string& word) {
        return contains(word, "=") && !is_spelled_out(shell, word);
    };
    const bool is_short = !is_one_of(action, verbs) && words[0].raw() == "ml" &&
                          std::ranges::all_of(arguments, is_plain) &&
                          !is_one_of(action, "save s r disable update refresh");
    const Strings folders = split(shell.variables.value("MODULEPATH").raw(), ':');
    const std::string obstacle = obstacle_to_modules(shell);
    // Other verbs may write files or run the user's scripts.
    const std::string why = !obstacle.empty() ? obstacle
                            : !are_known(words) || (action.ends_with("use") && !shell.directory.is_known())
                                ? "the modules are known only when the script runs"
                            : std::ranges::any_of(arguments, may_be_secret)
                                ? "a module is given a variable's value, which may be a secret"
                            : !is_short && !is_one_of(action, verbs)
                                ? fmt::format("`{}` is used in a way that is not followed", words[0].raw())
                                : "";
    if (!why.empty()) {
        return lost(std::move(shell), Reason::module, why);
    }
    if (shell.progress->module_lines > most_module_lines) {
        return lost(std::move(shell), Reason::limit,
                    fmt::format("the script runs more than {} `module` lines", most_module_lines));
    }
    if (is_short) {
        arguments.insert(arguments.begin(), "load");
    } else if (action.ends_with("use")) {
        std::transform(verb + 1, arguments.end(), verb + 1, [&](const std::string& word) {
            return is_plain(word) ? path_of(shell, word).raw() : word;
        });
    }
    const Progress::Answer& answer = ask_module_system(shell, arguments);
    if (!answer.effect && answer.effect.error().kind == ErrorKind::timeout) {
        return lost(std::move(shell), Reason::module, answer.effect.error().message);
    }
    const bool fails = answer.effect && answer.effect->fails && !answer.effect->is_unknown;
    // A modulefile that refuses here may load in the job.
    if (!answer.effect || (fails && (answer.effect->absent.empty() || folders.empty()))) {
        return lost(std::move(shell), Reason::module, fmt::format("`{}` fails here", words[0].raw()));
    }
    if (fails) {
        std::ranges::for_each(folders, [&shell](const std::string& folder) { rest_on(shell, folder); });
        note_mistake(shell, Mistake::Kind::module, answer.effect->absent, answer.effect->absent);
    }
    Shells results = take_effect(std::move(shell), answer, fails ? "1" : "0");
    for (const Shell& after : results) {
        for (const std::string& file :
             after.lost ? Strings{} : split(after.variables.value("_LMFILES_").raw(), ':')) {
            rest_on(after, file.starts_with('/') ? file : after.progress->start.directory);
        }
    }
    return results;
}

}  // namespace torch_env::batch
