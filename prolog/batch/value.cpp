#include "batch/value.hpp"

#include <algorithm>
#include <cctype>

namespace torch_env::batch {
namespace {

constexpr std::size_t longest_value = std::size_t{1} << 17U;
constexpr std::size_t kept_of_longer = 256;  // so that NAME= survives
constexpr std::string_view stand_in = "@unknown@";
constexpr std::string_view one_gap{"\0", 1};

}  // namespace

Value Value::unknown(Hint hint) {
    Value value{std::string(one_gap)};
    value.hint_ = hint;
    return value;
}

Value Value::any_words() {
    Value value = unknown();
    value.spreads = true;
    return value;
}

Value Value::of(std::optional<long> number) {
    return number ? Value(std::to_string(*number)) : unknown(Hint::word);
}

std::optional<bool> Value::is_empty() const {
    if (raw_.find_first_not_of(gap) != std::string::npos || hint_ == Hint::word || hint_ == Hint::positive ||
        hint_ == Hint::own_copy) {
        return false;
    }
    return raw_.empty() ? std::optional(true) : std::nullopt;
}

std::optional<long> Value::number() const {
    return is_known() ? parse_integer(raw_) : std::nullopt;
}

std::string Value::shown() const {
    return is_known() ? raw_ : replace_all(raw_, one_gap, stand_in);
}

Value Value::from_shown(std::string_view text) {
    return replace_all(text, stand_in, one_gap);
}

Value& Value::operator+=(const Value& more) {
    if (raw_.empty()) {
        hint_ = more.hint_;
    } else if (hint_ != Hint::elsewhere && hint_ != Hint::spool && !more.raw_.empty()) {
        hint_ = Hint::none;
    }
    raw_.append(more.raw_, raw_.ends_with(gap) && more.raw_.starts_with(gap) ? 1 : 0);
    spreads = spreads || more.spreads;
    hides_syntax = hides_syntax || more.hides_syntax;
    if (raw_.size() > longest_value) {
        raw_ = raw_.substr(0, kept_of_longer) + gap;
        hides_syntax = true;
    }
    return *this;
}

Value either(const Value& one, const Value& other) {
    if (one == other) {
        return one;
    }
    const auto is_positive = [](const Value& value) {
        return value.hint() == Value::Hint::positive || value.number().value_or(0) > 0;
    };
    if (is_positive(one) && is_positive(other)) {
        return Value::unknown(Value::Hint::positive);
    }
    const auto is_word = [](const Value& value) {
        const auto is_plain = [](unsigned char letter) { return std::isalpha(letter) != 0; };
        return value.hint() == Value::Hint::word ||
               (!value.raw().empty() && std::ranges::all_of(value.raw(), is_plain));
    };
    std::string_view first = one.raw();
    std::string_view second = other.raw();
    const auto start = static_cast<std::size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
    first.remove_prefix(start);
    second.remove_prefix(start);
    const auto end = static_cast<std::size_t>(
        std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first - first.rbegin());
    const auto has_syntax = [end](std::string_view text) {
        return text.substr(0, text.size() - end).find_first_of(";&|<>()$`\"'\\#\n") != std::string_view::npos;
    };
    const bool is_elsewhere = one.hint() == Value::Hint::elsewhere && other.hint() == one.hint();
    Value common = is_elsewhere ? Value::unknown(one.hint())
                                : Value(one.raw().substr(0, start)) + Value::unknown() +
                                      std::string(first.substr(first.size() - end));
    if (common == Value::unknown() && is_word(one) && is_word(other)) {
        common = Value::unknown(Value::Hint::word);
    }
    common.spreads = one.spreads || other.spreads;
    common.hides_syntax = one.hides_syntax || other.hides_syntax || has_syntax(first) || has_syntax(second);
    return common;
}

Values either(const Values& one, const Values& other) {
    Values common;
    for (std::size_t index = 0; index < std::max(one.size(), other.size()); ++index) {
        if (index >= std::min(one.size(), other.size()) ||
            (one[index] != other[index] && (one[index].spreads || other[index].spreads))) {
            // Or an array would grow in each round of a loop, and never settle.
            common.erase(std::ranges::find_if(common, &Value::spreads), common.end());
            common.push_back(Value::any_words());
            common.back().hides_syntax = true;
            break;
        }
        common.push_back(either(one[index], other[index]));
    }
    return common;
}

bool are_known(const Values& values) {
    return std::ranges::all_of(values, &Value::is_known);
}

bool are_countable(const Values& values) {
    return std::ranges::none_of(values, &Value::spreads);
}

Strings shown(const Values& values) {
    Strings words;
    std::ranges::transform(values, std::back_inserter(words), &Value::shown);
    return words;
}

Value joined(const Values& values, const Value& separator) {
    Value all;
    bool is_first = true;
    bool is_parted = true;  // by a separator for certain, from the word before
    for (const Value& value : values) {
        const bool may_vanish = value.may_vanish();
        all += is_first || !is_parted || may_vanish ? Value() : separator;
        all += value.spreads && !may_vanish ? value + Value::unknown() : value;
        is_parted = !may_vanish;
        is_first = false;
    }
    all.spreads = false;
    return all;
}

}  // namespace torch_env::batch
