// The commands whose output scripts build on, where it can be told.
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

constexpr long longest_sequence = 256;
constexpr std::size_t longest_settings = std::size_t{64} << 10U;

using Printed = std::optional<Value>;

Printed echo(const Shell& shell, Values words) {
    std::string letters;
    while (!words.empty() && words[0].raw().size() > 1 && words[0].raw()[0] == '-' &&
           words[0].raw().find_first_not_of("neE", 1) == std::string::npos) {
        letters += words[0].raw().substr(1);
        words.erase(words.begin());
    }
    const Value text = joined(words, " ");
    const bool is_bash = shell.progress->at.is_bash;
    if (((contains(letters, "e") || !is_bash) && contains(text.raw(), "\\")) ||
        (!is_bash && !letters.empty())) {
        return Value::unknown();
    }
    return contains(letters, "n") ? text : text + "\n";
}

Printed printf_output(const Values& words) {
    if (words.empty() || !words[0].is_known() || !are_countable(words) || words[0].raw().starts_with('-')) {
        return std::nullopt;
    }
    const std::string& format = words[0].raw();
    Value text;
    std::size_t next = 1;
    do {
        for (std::size_t at = 0; at < format.size(); at += 2) {
            const std::string pair = format.substr(at, 2);
            if (is_one_of(pair, "%s %d")) {
                const Value argument = next < words.size() ? words[next++] : pair == "%d" ? "0" : "";
                if (pair == "%d" && Value::of(argument.number()) != argument) {
                    return std::nullopt;
                }
                text += argument;
            } else if (is_one_of(pair, "%% \\n \\t")) {
                text += pair == "%%" ? "%" : pair == "\\n" ? "\n" : "\t";
            } else if (format[at] == '%' || format[at] == '\\') {
                return std::nullopt;
            } else {
                text += format.substr(at--, 1);
            }
        }
    } while (next > 1 && next < words.size());
    return text;
}

Printed seq(const Values& words) {
    std::vector<long> numbers;
    for (const Value& word : words) {
        if (!word.number() || std::abs(word.number().value_or(0) >> 1) > 1L << 40U) {
            return std::nullopt;
        }
        numbers.push_back(word.number().value_or(0));
    }
    if (numbers.empty() || numbers.size() > 3 || (numbers.size() == 3 && numbers[1] == 0)) {
        return std::nullopt;
    }
    const long step = numbers.size() == 3 ? numbers[1] : 1;
    Value text;
    long count = 0;
    for (long number = numbers.size() > 1 ? numbers[0] : 1;
         step > 0 ? number <= numbers.back() : number >= numbers.back(); number += step) {
        if (++count > longest_sequence) {
            return text + Value::unknown();
        }
        text += fmt::format("{}\n", number);
    }
    return text;
}

Printed real_place(const Shell& shell, const Value& name) {
    const Value path = path_of(shell, name);
    if (name.raw().empty() || !path.is_known() || shell.changes.touches(path.raw())) {
        return std::nullopt;
    }
    const Result<std::string> real = real_path(path.raw());
    return real ? Printed(*real + "\n") : std::nullopt;
}

// root may submit for another user.
Printed own_name() {
    const passwd* const account =
        geteuid() == 0 ? nullptr : getpwuid(geteuid());  // NOLINT(concurrency-mt-unsafe)
    return account != nullptr ? Printed(fmt::format("{}\n", account->pw_name)) : std::nullopt;
}

// `git rev-parse --show-toplevel`, which git refuses in another user's repository.
Printed top_of_repository(const Shell& shell) {
    const bool is_redirected = std::ranges::any_of(
        split("GIT_DIR GIT_WORK_TREE GIT_CEILING_DIRECTORIES", ' '),
        [&shell](const std::string& name) { return shell.variables.passed_on(name).has_value(); });
    const auto may_be_top = [&shell](const std::string& above) {
        return exists(above + "/.git") || shell.changes.touches(above + "/.git");
    };
    const std::string folder = nearest_folder(
        shell.directory.is_known() ? real_path(shell.directory.raw()).value_or("") : "", may_be_top);
    struct stat status {};
    const bool is_sure = !is_redirected && !folder.empty() && !shell.changes.touches(folder + "/.git") &&
                         stat((folder + "/.git").c_str(), &status) == 0 && status.st_uid == geteuid() &&
                         (S_ISREG(status.st_mode) || exists(folder + "/.git/HEAD"));
    return is_sure && looks_at(shell, folder) ? Printed(folder + "\n") : std::nullopt;
}

Printed part_of_path(const std::string& name, const Values& words) {
    if (name == "dirname" && words.size() == 1 && words[0].hint() == Value::Hint::own_copy) {
        return Value::unknown(Value::Hint::spool) + "\n";
    }
    const bool has_suffix = name == "basename" && words.size() == 2;
    if ((words.size() != 1 && !has_suffix) || !are_known(words) || words[0].raw().empty() ||
        words[0].raw()[0] == '-' || words[0].raw().find_first_not_of('/') == std::string::npos ||
        (has_suffix && words[1].raw().starts_with('-'))) {
        return std::nullopt;
    }
    std::string part = name == "dirname" ? parent_path(words[0].raw()) : file_name(words[0].raw());
    if (has_suffix && part != words[1].raw() && part.ends_with(words[1].raw())) {
        part.resize(part.size() - words[1].raw().size());
    }
    return part + "\n";
}

// Jobs take their settings from a `.env` by `export $(grep -v '^#' .env | xargs)`. Other files are data.
Printed text_to_filter(Shell& shell, const Values& files) {
    if (files.empty()) {
        return shell.progress->at.input;
    }
    const Value path = path_of(shell, files[0]);
    const bool is_settings = files.size() == 1 && path.is_known() && path.raw().ends_with(".env") &&
                             shell.progress->at.captures && !files[0].raw().starts_with('-');
    const Result<Value> text =
        is_settings ? text_of_script(shell, path.raw(), longest_settings) : failure(Error{});
    return text ? Printed(*text) : std::nullopt;
}

// Nothing if no line is left, since grep then fails.
Printed without_comments(const Printed& text) {
    const std::string all = text && text->is_known() ? text->raw() : "";
    std::string kept;
    for (std::size_t at = 0, end = 0; at < all.size(); at = end + 1) {
        end = std::min(all.find('\n', at), all.size());
        kept += all[at] == '#' ? "" : all.substr(at, end - at) + '\n';
    }
    return kept.empty() ? std::nullopt : Printed(kept);
}

// As `xargs` echoes it.
Printed on_one_line(const Printed& text) {
    if (!text || !text->is_known() || text->raw().find_first_of("'\"\\\r") != std::string::npos) {
        return std::nullopt;
    }
    const std::string line =
        join(split(replace_all(replace_all(text->raw(), "\n", " "), "\t", " "), ' '), " ");
    return line.starts_with('-') ? std::nullopt : Printed(line + '\n');
}

Printed output_of(Shell& shell, const std::string& name, Values words) {
    if (name == "echo") {
        return echo(shell, std::move(words));
    }
    const std::string first = words.empty() ? "" : words[0].raw();
    const bool resolves =
        (name == "readlink" && is_one_of(first, "-f -e -m")) || (name == "pwd" && first == "-P");
    words = from(words, resolves || first == "--" ? 1 : 0);
    words = from(words, resolves && !words.empty() && words[0].raw() == "--" ? 1 : 0);
    if (name == "pwd") {
        return resolves ? real_place(shell, ".") : shell.directory + "\n";
    }
    if (resolves || name == "realpath") {
        return words.size() == 1 && !words[0].raw().starts_with('-') ? real_place(shell, words[0])
                                                                     : std::nullopt;
    }
    if (name == "dirname" || name == "basename") {
        return part_of_path(name, words);
    }
    if (name == "uname") {
        return words.empty() || words == Values{"-s"} ? Printed("Linux\n") : std::nullopt;
    }
    const std::string line = name == "id" || name == "git" ? joined(words, " ").raw() : "";
    if ((name == "whoami" && words.empty()) ||
        (name == "id" && is_one_of(replace_all(line, " -", ""), "-un -nu"))) {
        return own_name();
    }
    if (name == "git" && line == "rev-parse --show-toplevel") {
        return top_of_repository(shell);
    }
    if (name == "cat") {
        return text_to_filter(shell, words);
    }
    if (name == "grep" && words.size() > 1 && first == "-v" && words[1].raw() == "^#") {
        return without_comments(text_to_filter(shell, from(words, 2)));
    }
    if (name == "xargs") {
        return on_one_line(shell.progress->at.input);
    }
    return name == "printf" ? printf_output(words) : name == "seq" ? seq(words) : std::nullopt;
}

// Whether `grep WORDS` is sure to find plain text in the known parts of its input.
bool finds_text(const Value& input, const Values& words) {
    Values operands = words;
    const std::string letters = take_options(operands);
    if (operands.size() != 1 || !operands[0].is_known() ||
        letters.find_first_not_of("qswFE") != std::string::npos) {
        return false;
    }
    std::string wanted = operands[0].raw();
    if (!contains(letters, "F") && wanted.starts_with('^')) {
        wanted[0] = '\n';
    }
    if (wanted.size() < 2 ||
        wanted.find_first_of("\\[]*^$+?(){}|\n", wanted[0] == '\n' ? 1 : 0) != std::string::npos) {
        return false;
    }
    const std::string text = '\n' + input.raw();
    const auto is_edge = [&](std::size_t at) {
        return at < text.size() && contains(" \n/", text.substr(at, 1));
    };
    for (std::size_t at = text.find(wanted); at != std::string::npos; at = text.find(wanted, at + 1)) {
        if (!contains(letters, "w") ||
            (is_edge(wanted[0] == '\n' ? at : at - 1) && is_edge(at + wanted.size()))) {
            return true;
        }
    }
    return false;
}

}  // namespace

std::optional<Shells> run_printer(Shell& shell, const Values& words) {
    const std::string name = file_name(words[0].raw());
    if (is_one_of(name, ": true false")) {
        return with_status(std::move(shell), name == "false" ? "1" : "0");
    }
    if (name == "printf" && words.size() > 2 && words[1].raw() == "-v") {
        if (!is_name(words[2].raw())) {
            return lost(std::move(shell), Reason::unknown_value,
                        "`printf` sets a variable that it does not name");
        }
        assign(shell, words[2].raw(), printf_output(from(words, 3)).value_or(Value::unknown()));
        return as_usual(std::move(shell));
    }
    if (const std::optional<Value>& input = shell.progress->at.input;
        name == "grep" && input && finds_text(*input, words)) {
        print(shell, Value::unknown());
        return with_status(std::move(shell), "0");
    }
    if (name == "mktemp") {
        print(shell, Value::unknown(Value::Hint::elsewhere));
        return as_usual(std::move(shell));
    }
    // Unlike the builtin, the program resolves links.
    const bool is_real_pwd = name == "pwd" && words[0].raw() != name && words.size() == 1;
    const Printed text = output_of(shell, name, is_real_pwd ? Values{"-P"} : from(words, 1));
    if (!text) {
        return std::nullopt;
    }
    print(shell, *text);
    return with_status(std::move(shell), "0");
}

}  // namespace torch_env::batch
