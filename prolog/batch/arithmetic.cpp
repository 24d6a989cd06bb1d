// $((...)). A value that is known only when the script runs is taken to be a number.
#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "batch/shell.hpp"
#include "script/scanner.hpp"

namespace torch_env::batch {
namespace {

using script::require, script::SyntaxError;
using Number = std::optional<long>;

// From the loosest to the closest.
constexpr std::array<std::string_view, 11> levels{
    "||", "&&", "|", "^", "&", "== !=", "<= >= < >", "<< >>", "+ -", "* / %", "**"};
constexpr std::string_view assigning = "= += -= *= /= %= <<= >>= &= |= ^=";

Number apply_sign(const std::string& sign, long left, long right) {
    // Numbers wrap around.
    const auto one = static_cast<unsigned long>(left);
    const auto other = static_cast<unsigned long>(right);
    if (sign == "/" || sign == "%") {
        require(right != 0);
        return right == -1   ? (sign == "/" ? static_cast<long>(0 - one) : 0)
               : sign == "/" ? left / right
                             : left % right;
    }
    if (sign == "**") {
        require(right >= 0);
        unsigned long power = 1;
        for (long count = 0; count < std::min(right, 64L); ++count) {
            power *= one;
        }
        return right <= 64 ? Number(static_cast<long>(power)) : std::nullopt;
    }
    if (sign == "<<" || sign == ">>") {
        return other >= 64 ? Number() : sign == "<<" ? static_cast<long>(one << other) : left >> other;
    }
    if (is_one_of(sign, "== != <= >= < >")) {
        const char order = left < right ? '<' : left > right ? '>' : '=';
        return (sign == "!=" ? left != right : sign.find(order) != std::string::npos) ? 1 : 0;
    }
    return static_cast<long>(sign == "+"   ? one + other
                             : sign == "-" ? one - other
                             : sign == "*" ? one * other
                             : sign == "&" ? one & other
                             : sign == "|" ? one | other
                                           : one ^ other);
}

class Calculator {
  public:
    // `runs`: whether the shell gets to this part of the expression.
    Calculator(Shell& shell, std::string_view text, int depth, std::optional<bool> runs)
        : shell_(shell), text_(text), depth_(depth), runs_(runs) {
        shell.progress->bytes += text.size() + 16;
        advance();
    }

    Number whole() {
        const Number number = token_.empty() ? 0 : sequence();
        require(token_.empty());
        return number;
    }

  private:
    static bool is_in_word(char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '#' ||
               letter == Value::gap;
    }

    std::string advance() {
        text_.remove_prefix(std::min(text_.find_first_not_of(" \t\n"), text_.size()));
        auto size = static_cast<std::size_t>(std::ranges::find_if_not(text_, is_in_word) - text_.begin());
        for (std::size_t sign = std::min<std::size_t>(3, text_.size()); size == 0 && sign > 0; --sign) {
            const std::string_view start = text_.substr(0, sign);
            size = sign == 1 || is_one_of(start, assigning) ||
                           is_one_of(start, "|| && == != <= >= << >> ** ++ --")
                       ? sign
                       : 0;
        }
        std::string taken = std::exchange(token_, std::string(text_.substr(0, size)));
        text_.remove_prefix(size);
        return taken;
    }

    bool take(std::string_view sign) { return token_ == sign && !advance().empty(); }

    template <class Step>
    Number only_if(std::optional<bool> condition, const Step& step) {
        const std::optional<bool> outer = runs_;
        runs_ = outer == false || condition == true ? outer : condition;
        const Number number = step();
        runs_ = outer;
        return number;
    }

    static std::optional<bool> truth(Number number, bool wanted = true) {
        return number ? std::optional((*number != 0) == wanted) : std::nullopt;
    }

    Number combine(const std::string& sign, Number left, Number right) const {
        return left && right && runs_ != false ? apply_sign(sign, *left, *right) : std::nullopt;
    }

    Number sequence() {
        Number number = choice();
        while (take(",")) {
            number = choice();
        }
        return number;
    }

    Number choice() {
        require(++depth_ < Grammar::deepest_nesting);
        Number number = binary(0);
        if (take("?")) {
            const Number yes = only_if(truth(number), [this] { return sequence(); });
            require(take(":"));
            const Number no = only_if(truth(number, false), [this] { return choice(); });
            number = !number ? std::nullopt : *number != 0 ? yes : no;
        }
        --depth_;
        return number;
    }

    Number binary(std::size_t level) {
        Number left = level == levels.size() ? unary() : binary(level + 1);
        while (level < levels.size() && !token_.empty() && is_one_of(token_, levels[level])) {
            const std::string sign = advance();
            // What is unset is zero, and then bash drops the rest of the line.
            require(!is_one_of(sign, "/ %") || !is_name(token_) ||
                    !shell_.variables.get(token_).is_presumed_unset);
            if (level > 1) {
                require(++depth_ < Grammar::deepest_nesting);
                left = combine(sign, left, binary(sign == "**" ? level : level + 1));
                --depth_;
                continue;
            }
            const bool is_and = sign == "&&";
            const Number right = only_if(truth(left, is_and), [&] { return binary(level + 1); });
            const bool is_decided = truth(left) == !is_and || truth(right) == !is_and;
            left = is_decided || (left && right) ? Number(is_decided != is_and ? 1 : 0) : std::nullopt;
        }
        return left;
    }

    Number unary() {
        const std::string word = advance();
        require(!word.empty());
        if (is_one_of(word, "++ --")) {
            return variable(advance(), word);
        }
        if (is_one_of(word, "- + ! ~")) {
            require(++depth_ < Grammar::deepest_nesting);
            const Number number = unary();
            --depth_;
            return word == "!"   ? combine("==", number, 0)
                   : word == "~" ? combine("^", number, -1)
                                 : combine(word, 0, number);
        }
        if (word == "(") {
            const Number number = sequence();
            require(take(")"));
            return number;
        }
        if (!Value(word).is_known()) {
            return std::nullopt;
        }
        if (is_name(word)) {
            return variable(word, "");
        }
        const std::size_t mark = word.find('#');
        const bool is_hex = word.starts_with("0x") || word.starts_with("0X");
        const long base = mark != std::string::npos ? parse_integer(word.substr(0, mark)).value_or(0)
                          : is_hex                  ? 16
                          : word[0] == '0'          ? 8
                                                    : 10;
        require(base >= 2 && base <= 36);
        const Number number = parse_integer(word.substr(is_hex ? 2 : mark + 1), static_cast<int>(base));
        require(number.has_value());
        return number;
    }

    Number variable(const std::string& name, const std::string& step_before) {
        require(is_name(name));
        std::optional<Value> index;
        if (take("[")) {
            require(shell_.variables.get(name).shape != Variable::Shape::associative);
            index = Value::of(sequence());
            require(take("]"));
        }
        const auto present = [&]() -> Number {
            Part part{.text = name};
            if (index) {
                part.index.push_back({{{.quoted = true, .text = index->raw()}}});
            }
            const Parameter parameter = look_up(shell_, part);
            require(!shell_.settings.nounset || parameter.is_set != false);
            const Value text = joined(parameter.items, "");
            return text.is_known() && runs_ != false
                       ? Calculator(shell_, text.raw(), depth_ + 10, runs_).whole()
                       : std::nullopt;
        };
        const auto store = [&](Number number) {
            const Value value = Value::of(runs_ ? number : std::nullopt);
            if (runs_ != false && index) {
                assign_item(shell_, name, *index, value);
            } else if (runs_ != false) {
                assign(shell_, name, runs_ ? value : Value::unknown());
            }
            return number;
        };
        if (!step_before.empty()) {
            return store(combine(step_before.substr(1), present(), 1));
        }
        if (take("=")) {
            return store(choice());
        }
        const Number number = present();
        if (is_one_of(token_, "++ --")) {
            store(combine(advance().substr(1), number, 1));
        } else if (is_one_of(token_, assigning)) {
            const std::string sign = advance();
            return store(combine(sign.substr(0, sign.size() - 1), number, choice()));
        }
        return number;
    }

    Shell& shell_;
    std::string_view text_;
    std::string token_;
    int depth_;
    std::optional<bool> runs_;
};

}  // namespace

std::optional<long> calculate(Shell& shell, const Value& expression) {
    try {
        return shell.goes_on() ? Calculator(shell, expression.raw(), 0, true).whole() : std::nullopt;
    } catch (const SyntaxError&) {
        lose(shell, Reason::bad_script, "its arithmetic is wrong, or is not understood");
        return std::nullopt;
    }
}

}  // namespace torch_env::batch
