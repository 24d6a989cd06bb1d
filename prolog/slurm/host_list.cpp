#include "slurm/host_list.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace torch_env::slurm {
namespace {

constexpr std::size_t most_brackets = 8;
constexpr long highest_device = 1024;

struct Range {
    long first;
    long last;
    std::size_t width;  // "01-16" has 07 but not 7
};

// "r[1-2,4]n[1-4]-ib" is the texts r, n and -ib, with a bracket between each and the next.
struct Pattern {
    Strings texts;
    std::vector<std::vector<Range>> brackets;
};

std::string padded_number(long number, std::size_t width) {
    return fmt::format("{:0{}}", number, std::max<std::size_t>(width, 1));
}

// An empty range is left out.
std::vector<Range> parse_ranges(std::string_view text) {
    std::vector<Range> ranges;
    for (const std::string& range : split(text, ',')) {
        const Strings ends = split(range, '-', Empty::keep);
        const long first = parse_integer(ends.front()).value_or(0);
        if (const long last = parse_integer(ends.back()).value_or(-1); first <= last) {
            ranges.push_back({first, last, ends.front().size()});
        }
    }
    return ranges;
}

// A pattern that stands for no name is left out.
std::vector<Pattern> parse_list(std::string_view list) {
    const Pattern blank{{""}};
    std::vector<Pattern> patterns{blank};
    for (std::size_t at = 0; at < list.size(); ++at) {
        Pattern& pattern = patterns.back();
        const bool opens = list[at] == '[' && pattern.brackets.size() < most_brackets;
        if (const std::size_t close = opens ? list.find(']', at) : list.npos; close != list.npos) {
            pattern.brackets.push_back(parse_ranges(list.substr(at + 1, close - at - 1)));
            pattern.texts.emplace_back();
            at = close;
        } else if (list[at] == ',' || list[at] == ' ') {
            patterns.push_back(blank);
        } else {
            pattern.texts.back() += list[at];
        }
    }
    std::erase_if(patterns, [&blank](const Pattern& pattern) {
        return pattern.texts == blank.texts ||
               std::ranges::any_of(pattern.brackets, [](const auto& ranges) { return ranges.empty(); });
    });
    return patterns;
}

// `start` is what the parts before `part` have come to.
void add_names(const Pattern& pattern, std::size_t part, std::string start, std::size_t limit,
               Strings& names) {
    start += pattern.texts[part];
    if (part == pattern.brackets.size()) {
        names.push_back(std::move(start));
        return;
    }
    for (const Range& range : pattern.brackets[part]) {
        for (long step = 0; step <= range.last - range.first && names.size() < limit; ++step) {
            add_names(pattern, part + 1, start + padded_number(range.first + step, range.width), limit,
                      names);
        }
    }
}

// `rest` is what the parts before `part` have left of the name.
bool matches(const Pattern& pattern, std::size_t part, std::string_view rest) {
    const std::string& text = pattern.texts[part];
    if (part == pattern.brackets.size() || !rest.starts_with(text)) {
        return rest == text;
    }
    rest.remove_prefix(text.size());
    for (std::size_t length = 1; length <= rest.size(); ++length) {
        const long number = parse_integer(rest.substr(0, length)).value_or(-1);
        const auto has_it = [&](const Range& range) {
            return range.first <= number && number <= range.last &&
                   padded_number(number, range.width) == rest.substr(0, length);
        };
        if (std::ranges::any_of(pattern.brackets[part], has_it) &&
            matches(pattern, part + 1, rest.substr(length))) {
            return true;
        }
    }
    return false;
}

}  // namespace

Strings expand_hosts(std::string_view list, std::size_t limit) {
    Strings names;
    for (const Pattern& pattern : parse_list(list)) {
        if (names.size() < limit) {
            add_names(pattern, 0, "", limit, names);
        }
    }
    return names;
}

std::string first_host(std::string_view list) {
    return join(expand_hosts(list, 1), "");
}

bool host_list_has(std::string_view list, std::string_view name) {
    return std::ranges::any_of(parse_list(list),
                               [name](const Pattern& pattern) { return matches(pattern, 0, name); });
}

std::vector<int> expand_ranges(std::string_view ranges) {
    std::vector<int> numbers;
    for (const Range& range : parse_ranges(ranges)) {
        for (long number = range.first; number <= std::min(range.last, highest_device); ++number) {
            numbers.push_back(static_cast<int>(number));
        }
    }
    return numbers;
}

std::string compress_hosts(const Strings& names) {
    // By stem, then by the count of digits, so that n9 and n10, or n1 and n01, never share a range.
    std::map<std::string, std::set<std::pair<std::size_t, long>>> stems;
    std::set<std::string> plain;
    for (const std::string& name : names) {
        const std::size_t stem = name.find_last_not_of("0123456789") + 1;
        if (const auto number = parse_integer(name.substr(stem))) {
            stems[name.substr(0, stem)].emplace(name.size() - stem, *number);
        } else {
            plain.insert(name);
        }
    }
    Strings patterns(plain.begin(), plain.end());
    for (const auto& [stem, numbers] : stems) {
        Strings ranges;
        for (auto first = numbers.begin(); first != numbers.end();) {
            const auto last = std::adjacent_find(first, numbers.end(), [](const auto& one, const auto& next) {
                return next.first != one.first || next.second - 1 != one.second;
            });
            const auto& [width, end] = last == numbers.end() ? *numbers.rbegin() : *last;
            ranges.push_back(padded_number(first->second, width) +
                             (end == first->second ? "" : '-' + padded_number(end, width)));
            first = last == numbers.end() ? last : std::next(last);
        }
        patterns.push_back(numbers.size() == 1 ? stem + ranges.front()
                                               : fmt::format("{}[{}]", stem, join(ranges, ",")));
    }
    return join(patterns, ",");
}

}  // namespace torch_env::slurm
