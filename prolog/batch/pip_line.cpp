#include "batch/pip_line.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/files.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t longest_file = std::size_t{1} << 20U;
constexpr int most_files = 16;

// They decide where a package is taken from, or what is printed.
constexpr std::string_view switches =
    "-q -qq -qqq --quiet -v --verbose --user --no-index --no-cache-dir --no-deps --no-input --no-color --pre "
    "--prefer-binary --no-build-isolation --no-warn-script-location --disable-pip-version-check "
    "--break-system-packages";
constexpr std::string_view options_with_value =
    "-i --index-url --extra-index-url -f --find-links --trusted-host --cache-dir --timeout --default-timeout "
    "--retries --progress-bar --root-user-action --only-binary --no-binary";

// And not a folder, an archive or an address.
bool starts_with_name(const std::string& word) {
    const auto is_archive = [&word](const std::string& ending) { return contains(word, ending); };
    return !word.empty() && std::isalnum(static_cast<unsigned char>(word[0])) != 0 &&
           word.find_first_of("/@$\\") == std::string::npos &&
           std::ranges::none_of(split(".whl .zip .tar .tgz .tbz .txz .tlz", ' '), is_archive);
}

// No release of pip takes a lone `=` after the name, as conda writes it, or another word.
bool is_malformed(const std::string& word) {
    const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) != 0; };
    const auto end = std::ranges::find_if_not(word, [&](char letter) {
        return is_plain(letter) || letter == '.' || letter == '_' || letter == '-';
    });
    const std::string rest(trim({end, word.end()}));
    return Value::from_shown(word).is_known() && !rest.empty() &&
           (is_plain(rest[0]) || (rest[0] == '=' && !rest.starts_with("==")));
}

// A requirement's own options, such as its hashes, matter only if pip has to install it.
Strings words_of_line(const std::string& whole) {
    const std::string spaced = " " + replace_all(whole, "\t", " ");
    const std::string line(trim(spaced.substr(0, spaced.find(" #"))));
    return line.empty() || line.starts_with('-') ? split(line, ' ')
                                                 : Strings{line.substr(0, line.find(" -"))};
}

Result<Value> text_of_requirements(Shell& shell, const std::string& path) {
    Result<Value> text = text_of_script(shell, path, longest_file);
    // As PowerShell saves the output of `pip freeze`.
    const std::string bytes =
        !text && text.error().kind == ErrorKind::invalid ? plain_text(path, longest_file) : "";
    const auto wide =
        bytes.starts_with("\xFF\xFE") && bytes.size() < longest_file ? from_utf16(bytes) : std::nullopt;
    return wide ? Value(*wide) : text;
}

// In a file, pip passes over what stands among a line's options.
enum class Strays { are_requirements, are_ignored };

bool read_words(Shell& shell, const Strings& words, const Value& folder, Strays strays, Asked& asked);

bool read_requirements(Shell& shell, const Value& name, const Value& folder, Asked& asked) {
    const Value path = name.raw().starts_with('/') ? name : folder + "/" + name;
    // Any program may write such a file.
    if (!path.is_known() || shell.changes.after_python || shell.changes.may_add_files ||
        ++asked.files > most_files) {
        return false;
    }
    const Result<Value> text = text_of_requirements(shell, path.raw());
    // pip also takes an address, and expands variables by itself.
    if (!text && text.error().kind == ErrorKind::missing &&
        name.raw().find_first_of(":~$") == std::string::npos && !shell.changes.may_change_data &&
        !is_supposed(shell, path.raw()) && looks_at(shell, path.raw())) {
        asked.fault = {Mistake::Kind::requirements, shell.progress->at.place, path.raw(), name.raw()};
    }
    if (!text || !text->is_known()) {
        return false;
    }
    const Scope scope(*shell.progress);
    scope.at.place = {path.raw(), 0};
    bool is_followed = true;
    std::string begun;
    for (const std::string& line :
         split_lines(replace_all(replace_all(text->raw(), "\r\n", "\n"), "\r", "\n") + "\n\n")) {
        ++scope.at.place.line;
        const bool is_comment = trim(line).starts_with('#');
        begun += is_comment ? "" : line;
        if (!is_comment && line.ends_with('\\')) {
            begun.pop_back();
        } else if (!asked.fault) {
            const Strings words = words_of_line(std::exchange(begun, ""));
            const Strays strays = words.size() > 1 ? Strays::are_ignored : Strays::are_requirements;
            is_followed = read_words(shell, words, parent_path(path.raw()), strays, asked) && is_followed;
        }
    }
    return is_followed;
}

bool read_words(Shell& shell, const Strings& words, const Value& folder, Strays strays, Asked& asked) {
    for (auto word = words.begin(); word != words.end(); ++word) {
        const std::size_t sign = word->starts_with("--") ? word->find('=') : std::string::npos;
        const std::string option = word->substr(0, sign);
        const bool names_file = is_one_of(option, "-r --requirement");
        if (names_file || is_one_of(option, options_with_value)) {
            if (sign == std::string::npos && ++word == words.end()) {
                return false;
            }
            const Value value = Value::from_shown(word->substr(sign + 1));
            if (!value.is_known() || (names_file && !read_requirements(shell, value, folder, asked))) {
                return false;
            }
        } else if (is_one_of(*word, "-U --upgrade --force-reinstall")) {
            asked.replaces = true;
        } else if (strays == Strays::are_ignored && !word->starts_with('-')) {
            continue;
        } else if (starts_with_name(*word) && is_malformed(*word)) {
            asked.fault = {Mistake::Kind::bad_requirement, shell.progress->at.place};
            return false;
        } else if (starts_with_name(*word)) {
            asked.requirements.push_back(*word);
        } else if (!is_one_of(*word, switches)) {
            return false;
        }
    }
    return true;
}

}  // namespace

std::optional<Asked> read_install(Shell& shell, const program::Program& pip) {
    const Value folder = shell.directory.is_known() ? pip.directory : shell.directory;
    Asked asked;
    const bool is_followed = read_words(shell, pip.target.arguments, folder, Strays::are_requirements, asked);
    if ((!is_followed && !asked.fault) || asked.requirements.empty() ||
        asked.requirements.front() != "install") {
        return std::nullopt;
    }
    asked.requirements.erase(asked.requirements.begin());
    return asked;
}

}  // namespace torch_env::batch
