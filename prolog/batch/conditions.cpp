// test, [ ] and [[ ]].
#include <regex.h>

#include <algorithm>
#include <utility>

#include "batch/shell.hpp"

namespace torch_env::batch {
namespace {

using Truth = std::optional<bool>;

constexpr std::string_view numeric_signs = "-eq -ne -lt -le -gt -ge";
constexpr std::size_t longest_expression = 400;
constexpr std::size_t most_test_words = 32;

Truth opposite(Truth truth) {
    return truth ? Truth(!*truth) : std::nullopt;
}

Truth compare_numbers(const Value& left, const std::string& sign, const Value& right) {
    // Against zero or less, any positive number does as well as another.
    const bool is_positive = left.hint() == Value::Hint::positive && right.number().value_or(1) <= 0;
    const std::optional<long> one = is_positive ? 1 : parse_integer(trim(left.raw()));
    const std::optional<long> other = parse_integer(trim(right.raw()));
    if (!one || !other) {
        return std::nullopt;
    }
    return is_one_of(sign, *one < *other ? "-ne -lt -le" : *one > *other ? "-ne -gt -ge" : "-eq -le -ge");
}

Truth is_empty(const Shell& shell, const Value& value) {
    if (value.hint() == Value::Hint::unset && !shell.settings.nounset) {
        shell.progress->has_presumed = true;
        return true;
    }
    return value.is_empty();
}

// Where a hint settles it, as in `[[ $BASH_SOURCE == "$0" ]]`.
Truth are_equal_by_hint(const Shell& shell, const Value& one, const Value& other) {
    if (one.raw().empty() || other.raw().empty()) {
        return is_empty(shell, one.raw().empty() ? other : one);
    }
    const bool is_copy = one.hint() == Value::Hint::own_copy;
    const bool is_other_copy = other.hint() == Value::Hint::own_copy;
    const Value& rest = is_copy ? other : one;
    const bool is_file_of_users = rest.is_known() && rest.raw().find_first_of("*?[(") == std::string::npos &&
                                  !rest.raw().ends_with("slurm_script");
    return is_copy && is_other_copy                         ? Truth(true)
           : (is_copy || is_other_copy) && is_file_of_users ? Truth(false)
                                                            : std::nullopt;
}

Truth are_equal(const Shell& shell, const Value& one, const Value& other) {
    if (const Truth truth = are_equal_by_hint(shell, one, other)) {
        return truth;
    }
    if (one.is_known() == other.is_known()) {
        return one.is_known() ? Truth(one.raw() == other.raw()) : std::nullopt;
    }
    const Value& known = one.is_known() ? one : other;
    const bool is_ruled_out = matches(one.is_known() ? other : one, {known, known.raw()}) == false;
    return is_ruled_out ? Truth(false) : std::nullopt;
}

Truth test_one(Shell& shell, const Value& sign, const Value& operand) {
    if (sign.raw() == "-n" || sign.raw() == "-z") {
        return sign.raw() == "-z" ? is_empty(shell, operand) : opposite(is_empty(shell, operand));
    }
    if (sign.raw() == "-v" && is_name(operand.raw())) {
        return look_up(shell, {.text = operand.raw()}).is_set;
    }
    return test_file(shell, sign.raw(), operand);
}

// Unknown also where bash would complain.
Truth test_words(Shell& shell, const Values& words) {
    const std::size_t count = words.size();
    const std::string middle = count == 3 ? words[1].raw() : "";
    if (middle == "=" || middle == "!=" || (middle == "==" && shell.progress->at.is_bash)) {
        const Truth is_same = are_equal(shell, words[0], words[2]);
        return middle == "!=" ? opposite(is_same) : is_same;
    }
    if (is_one_of(middle, numeric_signs)) {
        return compare_numbers(words[0], middle, words[2]);
    }
    if (count < 2) {
        return count == 0 ? false : opposite(is_empty(shell, words[0]));
    }
    if (words[0].raw() == "!" && count <= 4 && !is_one_of(middle, "-a -o")) {
        return opposite(test_words(shell, from(words, 1)));
    }
    if (count == 2) {
        return test_one(shell, words[0], words[1]);
    }
    for (const std::string_view sign : {"-o", "-a"}) {
        const auto at = std::ranges::find(words.begin() + 1, words.end() - 1, sign, &Value::raw);
        if (at != words.end() - 1) {
            const Truth left = test_words(shell, {words.begin(), at});
            const Truth right = test_words(shell, {at + 1, words.end()});
            return left && right ? Truth(sign == "-o" ? *left || *right : *left && *right) : std::nullopt;
        }
    }
    return std::nullopt;
}

Truth search(Shell& shell, const Value& text, const Pattern& pattern) {
    const std::string& escaped = pattern.escaped;
    // Counts and references to groups can take any time, and a backslash means more in some libraries.
    const auto is_costly = [](char one, char next) {
        return (one != '\\' && next == '{') ||
               (one == '\\' && std::isalnum(static_cast<unsigned char>(next)) != 0);
    };
    if (text.is_known() && pattern.text.is_known() &&
        escaped.find_first_of("\\*?[.^$+({|") == std::string::npos) {
        return contains(text.raw(), escaped);
    }
    regex_t compiled;
    if (!text.is_known() || !pattern.text.is_known() || escaped.size() > longest_expression ||
        std::ranges::count(escaped, '(') > 8 || std::ranges::count(escaped, '+') > 8 ||
        std::ranges::adjacent_find(escaped, is_costly) != escaped.end() ||
        regcomp(&compiled, escaped.c_str(), REG_EXTENDED | REG_NOSUB) != 0) {
        return std::nullopt;
    }
    shell.progress->bytes += text.raw().size() * 16;
    const bool is_found = regexec(&compiled, text.raw().c_str(), 0, nullptr, 0) == 0;
    regfree(&compiled);
    return is_found;
}

Truth compare(Shell& shell, const std::vector<Word>& words) {
    const Value first = expand_text(shell, words[0]);
    if (words.size() < 3) {
        return words.size() == 1 ? opposite(is_empty(shell, first))
                                 : test_one(shell, first, expand_text(shell, words[1]));
    }
    const std::string sign = words[1].literal();
    const Pattern second = expand_pattern(shell, words[2]);
    if (is_one_of(sign, numeric_signs)) {
        const auto number = [&shell](const Value& value) {
            return value.hint() == Value::Hint::positive ? value : Value::of(calculate(shell, value));
        };
        const Value left = number(first);
        return compare_numbers(left, sign, number(second.text));
    }
    if (is_one_of(sign, "= == !=")) {
        // An empty text may match a pattern that is not.
        Truth fits = first.raw().empty() ? std::nullopt : are_equal_by_hint(shell, first, second.text);
        fits = fits ? fits : matches(first, second);
        return sign == "!=" ? opposite(fits) : fits;
    }
    return sign == "=~" ? search(shell, first, second) : std::nullopt;
}

// Where the job may see a file or a variable otherwise, the other outcome is possible too, though not
// expected.
Shells with_truth(Shell shell, Truth truth) {
    Progress& progress = *shell.progress;
    const std::optional<std::string> doubted = std::exchange(progress.doubted_file, std::nullopt);
    const bool has_presumed = std::exchange(progress.has_presumed, false);
    if (!truth || !shell.goes_on() || !(doubted || has_presumed)) {
        return with_outcome(std::move(shell), truth);
    }
    Shells results = with_outcome(shell, truth);
    if (has_presumed) {
        Shell given = shell;
        add_event(given, Event::Kind::given);
        append(results, with_outcome(std::move(given), !*truth));
    }
    if (doubted) {
        shell.supposed = *doubted;
        const bool may_be_ours =
            progress.is_doubted_file_missing && (doubted->empty() || shell.changes.may_change_data);
        add_event(shell, may_be_ours ? Event::Kind::arrival : Event::Kind::mishap);
        append(results, with_outcome(std::move(shell), !*truth));
    }
    return results;
}

}  // namespace

Shells run_test(Shell shell, const Values& words) {
    const bool is_closed = words[0].raw() == "test" || words.back().raw() == "]";
    Values operands(words.begin() + 1, words.end() - (words[0].raw() == "[" && words.size() > 1 ? 1 : 0));
    // Without quotes, an unset variable leaves no word, and both `[ -z ]` and `[ -n ]` are true.
    const auto is_sign = [](const Value& word) { return is_one_of(word.raw(), "! -z -n"); };
    if (!operands.empty() && operands.back().spreads &&
        std::all_of(operands.begin(), operands.end() - 1, is_sign) &&
        is_empty(shell, operands.back()) == true) {
        operands.pop_back();
    }
    const bool is_plain = is_closed && are_countable(operands) && operands.size() <= most_test_words;
    const Truth truth = is_plain ? test_words(shell, operands) : std::nullopt;
    return with_truth(std::move(shell), truth);
}

Shells run_comparison(Shell shell, const Statement& comparison) {
    const Truth truth = compare(shell, comparison.words);
    return with_truth(std::move(shell), truth);
}

}  // namespace torch_env::batch
