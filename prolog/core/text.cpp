#include "core/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "core/printable.hpp"

namespace torch_env {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t substitute = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({substitute, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string join(const Strings& parts, std::string_view separator) {
    std::string text;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        text.append(i == 0 ? "" : separator).append(parts[i]);
    }
    return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string replaced;
    for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
        replaced.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return replaced.append(text);
}

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

bool is_one_of(std::string_view word, std::string_view words) {
    const bool is_one_word = !word.empty() && word.find(' ') == std::string_view::npos;
    for (std::size_t at = is_one_word ? words.find(word) : std::string_view::npos;
         at != std::string_view::npos; at = words.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) {
            return true;
        }
    }
    return false;
}

void erase_last(Strings& list, std::string_view item) {
    if (const auto last = std::find(list.rbegin(), list.rend(), item); last != list.rend()) {
        list.erase(std::next(last).base());
    }
}

bool contains(const Strings& list, std::string_view item) {
    return std::find(list.begin(), list.end(), item) != list.end();
}

Strings split_lines(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (text.starts_with(byte_order_mark)) {
        text.remove_prefix(byte_order_mark.size());
    }
    Strings lines = split(text, '\n', Empty::keep);
    if (lines.back().empty()) {
        lines.pop_back();
    }
    for (std::string& line : lines) {
        if (line.ends_with('\r')) {
            line.pop_back();
        }
    }
    return lines;
}

std::optional<std::string> from_utf16(std::string bytes) {
    std::string text(2 * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
    return unread == 0 ? std::optional(text.substr(0, text.size() - room)) : std::nullopt;
}

std::string shell_quote(std::string_view word) {
    const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("%+,-./:=@_").find(letter) != std::string_view::npos;
    });
    if (printable(word) != word) {
        // In this kind of quotes the shell reads \xNN, which is how a report must show such bytes.
        return fmt::format("$'{}'", printable(replace_all(replace_all(word, "\\", "\\\\"), "'", "\\'")));
    }
    return plain ? std::string(word) : fmt::format("'{}'", replace_all(word, "'", "'\\''"));
}

Strings nearest_names(std::string_view name, const Strings& candidates, std::size_t limit) {
    const std::string wanted = to_lower(name);
    std::vector<std::pair<std::size_t, std::size_t>> ranked;
    ranked.reserve(candidates.size());
    for (const std::string& candidate : candidates) {
        ranked.emplace_back(edit_distance(wanted, to_lower(candidate)), ranked.size());
    }
    std::sort(ranked.begin(), ranked.end());
    Strings nearest;
    for (const auto& [distance, index] : ranked) {
        if (nearest.size() < limit && !contains(nearest, candidates[index])) {
            nearest.push_back(candidates[index]);
        }
    }
    return nearest;
}

}  // namespace torch_env
