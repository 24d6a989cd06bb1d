#include "slurm/host_list.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace torch_env::slurm {
namespace {

constexpr std::size_t most_hosts = 1'000'000;
constexpr int most_brackets = 8;

std::string padded_number(long number, std::size_t width) {
    const std::string digits = std::to_string(number);
    return std::string(width - std::min(width, digits.size()), '0') + digits;
}

void expand_pattern(const std::string& start, std::string_view pattern, int depth, Strings& names) {
    const std::size_t open = pattern.find('[');
    const std::size_t close = pattern.find(']', open);
    if (close == std::string_view::npos || depth == most_brackets) {
        names.push_back(fmt::format("{}{}", start, pattern));
        return;
    }
    for (const std::string& range : split(pattern.substr(open + 1, close - open - 1), ',')) {
        const Strings ends = split(range, '-', Empty::keep);
        const long first = parse_integer(ends.front()).value_or(0);
        const long count = std::min<long>(parse_integer(ends.back()).value_or(-1) - first, most_hosts);
        for (long step = 0; step <= count && names.size() < most_hosts; ++step) {
            const std::size_t before = names.size();
            expand_pattern(fmt::format("{}{}{}", start, pattern.substr(0, open),
                                       padded_number(first + step, ends.front().size())),
                           pattern.substr(close + 1), depth + 1, names);
            if (names.size() == before) {
                return;  // a later range is empty
            }
        }
    }
}

}  // namespace

Strings expand_hosts(std::string_view list) {
    Strings names;
    bool in_brackets = false;
    for (std::size_t start = 0, end = 0; end <= list.size(); ++end) {
        if (end < list.size() && (in_brackets || (list[end] != ',' && list[end] != ' '))) {
            in_brackets = list[end] == '[' || (in_brackets && list[end] != ']');
            continue;
        }
        if (end > start) {
            expand_pattern("", list.substr(start, end - start), 0, names);
        }
        start = end + 1;
    }
    return names;
}

std::string compress_hosts(const Strings& names) {
    // By stem, then by the count of digits, so that n9 and n10, or n1 and n01, never share a range.
    std::map<std::string, std::set<std::pair<std::size_t, long>>> stems;
    std::set<std::string> plain;
    for (const std::string& name : names) {
        const std::size_t stem = name.find_last_not_of("0123456789") + 1;
        const auto number = parse_integer(name.substr(stem));
        number ? void(stems[name.substr(0, stem)].emplace(name.size() - stem, *number))
               : void(plain.insert(name));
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
