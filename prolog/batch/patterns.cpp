// Patterns, braces, and the files that a pattern finds.
#include <dirent.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>

#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_alternatives = 256;
constexpr std::size_t longest_pattern = 512;
// A folder of data may hold millions.
constexpr long most_entries = 2000;

// Where the first `*`, `?` or `[...]` is.
std::size_t first_wildcard(const std::string& escaped) {
    for (std::size_t at = escaped.find_first_of("\\*?["); at != std::string::npos;
         at = escaped.find_first_of("\\*?[", at + (escaped[at] == '\\' ? 2 : 1))) {
        if (escaped[at] != '\\' && (escaped[at] != '[' || escaped.find(']', at + 2) != std::string::npos)) {
            return at;
        }
    }
    return std::string::npos;
}

// What any file that it finds looks like.
Value with_gaps(const Pattern& pattern) {
    const std::string& raw = pattern.text.raw();
    const Value start = pattern.text.hint() == Value::Hint::elsewhere
                            ? Value::unknown(Value::Hint::elsewhere)
                            : raw.substr(0, raw.find_first_of("*?[\\"));
    Value found = start + Value::unknown() + raw.substr(raw.find_last_of("*?]") + 1);
    found.spreads = true;
    return found;
}

std::optional<Strings> glob_paths(const std::string& pattern, Progress& progress) {
    static thread_local long entries = 0;
    entries = 0;
    glob_t found{};
    found.gl_opendir = [](const char* name) -> void* { return opendir(name); };
    found.gl_readdir = [](void* folder) {
        return ++entries > most_entries ? nullptr : readdir(static_cast<DIR*>(folder));
    };
    found.gl_closedir = [](void* folder) { closedir(static_cast<DIR*>(folder)); };
    found.gl_stat = stat;
    found.gl_lstat = lstat;
    glob(pattern.c_str(), GLOB_ALTDIRFUNC, nullptr, &found);
    Strings paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    progress.bytes += static_cast<std::size_t>(entries) * 64;
    // Other locales pass over case and punctuation.
    const auto key = [](const std::string& path) {
        std::string letters = to_lower(path);
        std::erase_if(letters, [](unsigned char letter) { return std::isalnum(letter) == 0; });
        return letters;
    };
    const auto is_dots = [](const std::string& path) { return is_one_of(file_name(path), ". .."); };
    const bool is_sure = entries <= most_entries && std::ranges::is_sorted(paths, {}, key) &&
                         std::ranges::none_of(paths, is_dots);
    return is_sure ? std::optional(paths) : std::nullopt;
}

// Each is a letter that is not quoted, or any other part.
using Letters = std::vector<Part>;

bool is_letter(const Part& part, char letter) {
    return part.type == Part::Type::text && !part.quoted && part.text[0] == letter;
}

// {1..5}, {01..10..2}, {a..e}
std::vector<Letters> sequence(const Letters& inside) {
    const Strings ends = split(replace_all(Word{inside}.literal(), "..", " "), ' ', Empty::keep);
    if (ends.size() < 2 || ends.size() > 3 || std::ranges::any_of(inside, &Part::quoted)) {
        return {};
    }
    const auto is_one_letter = [](const std::string& end) {
        return end.size() == 1 && std::isalpha(static_cast<unsigned char>(end[0])) != 0;
    };
    const bool are_letters = is_one_letter(ends[0]) && is_one_letter(ends[1]);
    const auto number = [&](std::size_t index) {
        const std::optional<long> value =
            are_letters && index < 2 ? ends[index][0] : parse_integer(ends[index]);
        return value ? std::optional(std::clamp(*value, -(1L << 60U), 1L << 60U)) : std::nullopt;
    };
    const std::optional<long> first = number(0);
    const std::optional<long> last = number(1);
    const std::optional<long> by = ends.size() > 2 ? number(2) : 1;
    if (!first || !last || !by) {
        return {};
    }
    const auto is_padded = [](const std::string& end) {
        return end.starts_with("-0") || (end.size() > 1 && end[0] == '0');
    };
    const std::size_t width =
        is_padded(ends[0]) || is_padded(ends[1]) ? std::max(ends[0].size(), ends[1].size()) : 1;
    const long step = std::max(std::abs(*by), 1L) * (*last < *first ? -1 : 1);
    std::vector<Letters> items;
    for (long value = *first;
         (step > 0 ? value <= *last : value >= *last) && items.size() <= most_alternatives; value += step) {
        items.push_back({{.quoted = true,
                          .text = are_letters ? std::string(1, static_cast<char>(value))
                                              : fmt::format("{:0{}}", value, width)}});
    }
    return items;
}

void spell_out(const Letters& letters, std::vector<Word>& words) {
    for (auto open = letters.begin(); open != letters.end() && words.size() <= most_alternatives; ++open) {
        std::vector<Letters> items(1);
        auto close = open + 1;
        for (int depth = 0; is_letter(*open, '{') && close != letters.end(); ++close) {
            depth += is_letter(*close, '{') ? 1 : is_letter(*close, '}') ? -1 : 0;
            if (depth < 0) {
                break;
            }
            if (depth == 0 && is_letter(*close, ',')) {
                items.emplace_back();
            } else {
                items.back().push_back(*close);
            }
        }
        if (!is_letter(*open, '{') || close == letters.end()) {
            continue;
        }
        items = items.size() > 1 ? items : sequence(items[0]);
        for (const Letters& item : items) {
            Letters whole(letters.begin(), open);
            whole.insert(whole.end(), item.begin(), item.end());
            whole.insert(whole.end(), close + 1, letters.end());
            spell_out(whole, words);
        }
        if (!items.empty()) {
            return;
        }
    }
    Word& word = words.emplace_back();
    for (const Part& part : letters) {
        const auto is_bare = [](const Part& one) { return one.type == Part::Type::text && !one.quoted; };
        if (!word.parts.empty() && is_bare(part) && is_bare(word.parts.back())) {
            word.parts.back().text += part.text;
        } else {
            word.parts.push_back(part);
        }
    }
}

}  // namespace

std::optional<bool> matches(const Value& text, const Pattern& pattern) {
    const std::string& escaped = pattern.escaped;
    if (escaped == "*") {
        return true;
    }
    // Whether brackets after a wildcard are special depends on an option.
    const std::size_t bracket = escaped.find('(');
    if (!pattern.text.is_known() ||
        (bracket != std::string::npos && bracket > 0 && escaped[bracket - 1] != '\\')) {
        return std::nullopt;
    }
    if (escaped.find_first_of("\\*?[") == std::string::npos && text.is_known()) {
        return escaped == text.raw();
    }
    if (text.is_known() && escaped.size() <= longest_pattern) {
        return fnmatch(escaped.c_str(), text.raw().c_str(), 0) == 0;
    }
    const std::size_t fixed = std::min(
        {escaped.find_first_of("\\*?[+@!"), text.raw().find(Value::gap), escaped.size(), text.raw().size()});
    const bool is_ruled_out = escaped.compare(0, fixed, text.raw(), 0, fixed) != 0 ||
                              (escaped.empty() && text.is_empty() == false) ||
                              (escaped == "0" && text.hint() == Value::Hint::positive);
    return is_ruled_out ? std::optional(false) : std::nullopt;
}

std::vector<Word> expand_braces(const Word& word) {
    Letters letters;
    for (const Part& part : word.parts) {
        if (part.type != Part::Type::text || part.quoted) {
            letters.push_back(part);
            continue;
        }
        for (const char letter : std::string_view(part.text).substr(0, longest_pattern + 1)) {
            letters.push_back({.text = {letter}});
        }
    }
    // In $A{1,2}, the name grows.
    const auto lengthens_name = [](const Part& one, const Part& next) {
        return one.type == Part::Type::variable && !one.quoted && is_letter(next, '{');
    };
    std::vector<Word> words;
    const bool is_plain = letters.size() <= longest_pattern &&
                          std::ranges::adjacent_find(letters, lengthens_name) == letters.end();
    if (is_plain) {
        spell_out(letters, words);
    }
    if (!is_plain || words.size() > most_alternatives) {
        words.resize(is_plain ? 1 : 0);
        words.push_back({{{.text = {Value::gap}}}});
    }
    return words;
}

Values find_files(Shell& shell, const Pattern& pattern) {
    const std::size_t wildcard = first_wildcard(pattern.escaped);
    if (wildcard == std::string::npos || shell.settings.noglob) {
        return {pattern.text};
    }
    Values unknown{shell.settings.nullglob ? Value::any_words() : with_gaps(pattern)};
    const Value path = path_of(shell, pattern.text);
    const Context& at = shell.progress->at;
    if (!path.is_known() || shell.settings.other_globs || path.raw().size() > longest_pattern ||
        shell.directory.raw().find_first_of("*?[\\") != std::string::npos ||
        is_made(shell, shell.directory)) {
        return unknown;
    }
    const std::string folder =
        path.raw().substr(0, path.raw().rfind('/', path.raw().find_first_of("*?[")) + 1);
    const bool is_settled =
        at.in_sourced_file || !(shell.changes.may_change_data || shell.changes.after_python);
    if (!is_settled || shell.changes.touches_inside(folder) || is_new_folder(shell, folder) ||
        is_new_folder(shell, real_path(folder).value_or(folder))) {
        return unknown;
    }
    const std::string start = pattern.text.raw().starts_with('/') ? "" : join_path(shell.directory.raw(), "");
    const std::optional<Strings> paths = glob_paths(start + pattern.escaped, *shell.progress);
    // Data may come while the job waits.
    if (!paths || (paths->empty() && !at.in_sourced_file && !shell.variables.is_on_node()) ||
        !looks_at(shell, folder)) {
        return unknown;
    }
    Values found;
    for (const std::string& one : *paths) {
        found.emplace_back(one.substr(start.size()));
    }
    return found.empty() && !shell.settings.nullglob ? Values{pattern.text} : found;
}

}  // namespace torch_env::batch
