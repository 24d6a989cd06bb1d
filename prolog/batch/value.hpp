// A word or a variable's value, of which parts may be known only when the script runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace torch_env::batch {

class Value {
  public:
    // Stands for any text. No word of a shell's can hold this byte.
    static constexpr char gap = '\0';

    // What is known of a gap all the same.
    enum class Hint : char {
        none,
        word,       // one, and not empty
        positive,   // a number above zero
        elsewhere,  // it starts with a folder made for the job, in which nothing lies that we can name
        unset,      // at submission, so it is empty unless the node sets it
        own_copy,   // the path of Slurm's copy of the script
        spool,      // it starts with that copy's folder, which holds nothing else
    };

    Value() = default;
    Value(std::string with_gaps) : raw_(std::move(with_gaps)) {}  // NOLINT(google-explicit-constructor)
    Value(const char* text) : raw_(text) {}                       // NOLINT(google-explicit-constructor)
    static Value unknown(Hint hint = Hint::none);
    static Value any_words();
    static Value of(std::optional<long> number);

    bool is_known() const { return raw_.find(gap) == std::string::npos; }
    const std::string& raw() const { return raw_; }
    Hint hint() const { return hint_; }
    std::optional<bool> is_empty() const;
    std::optional<long> number() const;
    bool may_vanish() const { return spreads && !is_empty().has_value(); }

    // For code that takes plain strings, and back.
    std::string shown() const;
    static Value from_shown(std::string_view text);

    Value& operator+=(const Value& more);
    bool operator==(const Value&) const = default;

    bool spreads = false;       // it may be several words, or none
    bool hides_syntax = false;  // a gap may hold more than data, so `eval` cannot be followed

  private:
    std::string raw_;
    Hint hint_ = Hint::none;
};

using Values = std::vector<Value>;

inline Value operator+(Value first, const Value& second) {
    first += second;
    return first;
}

// All that the two have in common.
Value either(const Value& one, const Value& other);
Values either(const Values& one, const Values& other);

bool are_known(const Values& values);
// Whether each is one word, so that they can be counted.
bool are_countable(const Values& values);
Strings shown(const Values& values);
Value joined(const Values& values, const Value& separator);

template <class T>
std::vector<T> from(const std::vector<T>& all, std::size_t first) {
    return {all.begin() + static_cast<std::ptrdiff_t>(std::min(first, all.size())), all.end()};
}

}  // namespace torch_env::batch
