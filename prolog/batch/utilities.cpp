#include "batch/utilities.hpp"

#include <unistd.h>

#include <algorithm>

#include "batch/variables.hpp"
#include "core/files.hpp"
#include "program/prefix.hpp"
#include "program/shebang.hpp"

namespace torch_env::batch {
namespace {

constexpr std::string_view dependable =
    ": true echo printf date hostname pwd whoami id uname mkdir touch sleep wait trap ulimit umask hash "
    "alias "
    "unalias complete sync cp rsync tar unzip rm";
constexpr std::string_view readers =
    "false test [ [[ let cat ls head tail wc grep egrep cut tr sort uniq awk sed seq expr bc tee which type "
    "whereis basename dirname realpath readlink printenv df du free nproc lscpu uptime ps ip ifconfig getent "
    "nslookup shuf comm paste stat file ldd mktemp md5sum sha256sum nvidia-smi rocm-smi npu-smi rocminfo "
    "scontrol squeue sinfo sacct sstat seff tput dircolors lsb_release";
constexpr std::string_view tidying =
    "cd pushd popd export unset set exit return mv ln gzip zip chmod mail module ml deactivate";

// The word after an option, or the last word.
bool goes_to_unknown_place(const Strings& words, std::string_view option) {
    const auto found = option.empty() ? words.end() - 2 : std::ranges::find(words, option);
    return found < words.end() - 1 && (found + 1)->starts_with(unknown);
}

bool only_reports(const std::string& name, const Strings& words) {
    const std::string verb = words.size() > 1 ? words[1] : "";
    return (words.size() == 2 && (verb == "--version" || verb == "-V")) ||
           (name == "env" && words.size() == 1) || (name == "command" && verb == "-v") ||
           (name == "git" && is_one_of(verb, "log status rev-parse describe diff show")) ||
           (is_one_of(name, "pip pip3") && is_one_of(verb, "list freeze show check")) ||
           (is_one_of(name, "conda mamba micromamba") && is_one_of(verb, "info list")) ||
           (is_one_of(name, "module ml") && is_one_of(verb, "list li avail av show")) ||
           (name == "ml" && verb.empty());
}

bool substitutes_work(const std::vector<Part>& parts) {
    return std::ranges::any_of(parts, [](const Part& part) {
        return std::ranges::any_of(part.commands, may_do_work) || substitutes_work(part.operand);
    });
}

std::optional<bool> test_file(const std::string& sign, const std::string& path) {
    if (sign == "-e" || sign == "-f" || sign == "-d") {
        return exists(path) && (sign == "-e" || is_directory(path) == (sign == "-d"));
    }
    if (sign == "-s") {
        return !read_file(path, 1).value_or("").empty();
    }
    return sign == "-r" || sign == "-x" ? std::optional(access(path.c_str(), sign == "-r" ? R_OK : X_OK) == 0)
                                        : std::nullopt;
}

}  // namespace

Result<std::string> read_script(const std::string& path, std::size_t limit) {
    return is_plain_file(path) || !exists(path) ? read_file(path, limit)
                                                : failure(ErrorKind::other, "{} is not a plain file", path);
}

Strings interpreter_of(std::string_view head, const std::string& path) {
    const Strings words = program::shebang_words(head, path);
    program::Program ignored;
    return words.empty() ? words : program::strip_prefix(words, ignored).value_or(words);
}

bool may_be_code(const std::string& path) {
    const std::string name = file_name(path);
    const std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
    return is_one_of(extension, ".py .pyc .pth .so .sh .cfg .bashrc .condarc .python-version") ||
           contains(name, ".so.") || contains(path, "site-packages");
}

bool is_harmless(const Strings& words) {
    const std::string name = file_name(words.front());
    const Strings arguments(words.begin() + 1, words.end());
    if (is_one_of(name, "cp rsync tar unzip")) {
        return !arguments.empty() && goes_to_unknown_place(words, name == "tar"     ? "-C"
                                                                  : name == "unzip" ? "-d"
                                                                                    : "");
    }
    if (name == "rm") {
        return std::ranges::all_of(arguments, [](const std::string& word) {
            return word.starts_with('-') || word.starts_with(unknown) || word.ends_with(".log") ||
                   word.ends_with(".out");
        });
    }
    if (is_one_of(name, "tee touch mkdir") && std::ranges::any_of(arguments, may_be_code)) {
        return false;
    }
    const auto edits = [](const std::string& word) { return word.starts_with('-') && contains(word, "i"); };
    if ((name == "sed" && std::ranges::any_of(arguments, edits)) ||
        (name == "printf" && contains(arguments, "-v")) ||
        (is_one_of(name, "sort shuf") && contains(arguments, "-o"))) {
        return false;
    }
    // A trap may do the work after all, or turn a failure into success.
    if (name == "trap" && !arguments.empty() &&
        (contains(arguments[0], "python") || contains(arguments[0], "exit 0"))) {
        return false;
    }
    return is_one_of(name, dependable) || is_one_of(name, readers) || only_reports(name, words);
}

bool usually_succeeds(const std::string& name) {
    return is_one_of(file_name(name), dependable);
}

bool may_do_work(const Statement& statement) {
    for (const std::vector<Word>* words : {&statement.words, &statement.inputs, &statement.outputs}) {
        if (std::ranges::any_of(*words, [](const Word& word) { return substitutes_work(word.parts); })) {
            return true;
        }
    }
    const auto command = std::ranges::find(statement.words, "", &Word::assigned_name);
    if (statement.type == Statement::Type::simple && command != statement.words.end()) {
        const std::string name = file_name(command->literal());
        const bool deactivates = statement.words.back().literal() == "deactivate";
        return !deactivates && !is_one_of(name, dependable) && !is_one_of(name, readers) &&
               !is_one_of(name, tidying);
    }
    return statement.type == Statement::Type::unreadable || std::ranges::any_of(statement.parts, may_do_work);
}

std::optional<bool> evaluate_test(Strings words, const std::string& directory, Strings* files) {
    const bool takes_patterns = words.front() == "[[";
    if (words.front() != "test" && words.size() > 1) {
        words.pop_back();
    }
    const bool negated = words.size() > 2 && words[1] == "!";
    words.erase(words.begin(), words.begin() + (negated ? 2 : 1));
    std::optional<bool> result;
    if (words.empty() || !std::ranges::all_of(words, is_known)) {
        return std::nullopt;
    }
    if (words.size() == 1 || (words.size() == 2 && (words[0] == "-n" || words[0] == "-z"))) {
        result = words.back().empty() == (words.size() == 2 && words[0] == "-z");
    } else if (words.size() == 2 && !words[1].empty() && files != nullptr) {
        files->push_back(join_path(directory, words[1]));
        result = test_file(words[0], files->back());
    } else if (words.size() == 3 && is_one_of(words[1], "= == != -eq -ne")) {
        result = (words[0] == words[2]) == (words[1] != "!=" && words[1] != "-ne");
    } else if (words.size() == 3 && takes_patterns && words[1] == "=~" &&
               words[2].find_first_of("^$*+?[\\") == std::string::npos) {
        result = contains(words[0], words[2]);
    }
    return result ? std::optional(*result != negated) : std::nullopt;
}

}  // namespace torch_env::batch
