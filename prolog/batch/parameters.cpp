// ${...}: which value is meant, and what an operation makes of it.
#include <algorithm>
#include <cctype>

#include "batch/shell.hpp"

namespace torch_env::batch {
namespace {

// Matching tries every piece of the text.
constexpr std::size_t longest_trimmed = 2048;
constexpr std::size_t longest_searched = 200;

Parameter unknown_parameter() {
    return {{Value::unknown()}};
}

Parameter item_at(const Values& items, std::optional<long> index) {
    const auto size = static_cast<long>(items.size());
    if (!index || (*index < 0 && (!are_countable(items) || *index < -size))) {
        return unknown_parameter();
    }
    const long at = *index < 0 ? *index + size : *index;
    if (std::any_of(items.begin(), items.begin() + (std::min(at, size - 1) + 1),
                    std::mem_fn(&Value::spreads))) {
        return unknown_parameter();
    }
    return at < size ? Parameter{{items[static_cast<std::size_t>(at)]}, 0, true} : Parameter{{}, 0, false};
}

Parameter by_name(Shell& shell, const std::string& name, const Part& part) {
    if (name == "?") {
        Reading& reading = shell.progress->reading;
        if (const Event& last = reading.events[shell.event]; last.kind == Event::Kind::fails) {
            reading.commands[last.index].is_tested = true;
        }
        return {{shell.status}, 0, true};
    }
    if (name == "-") {
        const Settings& set = shell.settings;
        return {{fmt::format("{}{}{}h{}{}B{}", set.allexport ? "a" : "", set.errexit ? "e" : "",
                             set.noglob ? "f" : "", set.nounset ? "u" : "", set.xtrace ? "x" : "",
                             set.errtrace ? "E" : "")},
                0,
                true};
    }
    if (shell.settings.conda != Settings::Conda::known &&
        is_one_of(name, "CONDA_PREFIX CONDA_DEFAULT_ENV CONDA_SHLVL")) {
        return unknown_parameter();
    }
    const std::optional<long> number = name == "0" ? std::nullopt : parse_integer(name);
    Variable variable = shell.variables.get(number || name == "*" || name == "#" ? "@" : name);
    if (number) {
        return item_at(variable.items, *number - 1);
    }
    if (name == "#") {
        return {{Value::of(are_countable(variable.items) ? std::optional(std::ssize(variable.items))
                                                         : std::nullopt)},
                0,
                true};
    }
    if (const auto& overridden = shell.progress->overridden;
        !overridden.empty() &&
        overridden.contains({name, variable.is_presumed_unset ? "" : variable.value().raw()})) {
        return unknown_parameter();
    }
    const std::string index = part.index.empty() ? name : part.index[0].literal();
    const bool allows_for_absence =
        !part.operation.empty() && contains("-+=", part.operation.substr(part.operation.size() - 1));
    if (variable.is_presumed_unset &&
        (allows_for_absence || !part.index.empty() || shell.progress->at.in_package_script)) {
        variable = {};
    }
    const bool is_associative = variable.shape == Variable::Shape::associative;
    const std::optional<bool> has_any = std::ranges::all_of(variable.items, &Value::may_vanish)
                                            ? variable.items.empty() ? std::optional(false) : std::nullopt
                                            : true;
    if (index == "@" || index == "*") {
        // The order of an associative array is that of bash's hash table.
        const bool is_ordered = !is_associative || variable.items.size() < 2;
        return {is_ordered ? variable.items : Values(variable.items.size(), Value::unknown()), index[0],
                has_any};
    }
    if (is_associative || (variable.shape == Variable::Shape::unknown && !part.index.empty())) {
        const Value key = part.index.empty() ? "0" : expand_text(shell, part.index[0]);
        const bool is_sure = is_associative && key.is_known() && are_countable(variable.items);
        return item_at(variable.items, is_sure ? std::optional(std::ranges::find(variable.keys, key.raw()) -
                                                               variable.keys.begin())
                                               : std::nullopt);
    }
    if (!part.index.empty()) {
        const std::optional<long> at = calculate(shell, expand_text(shell, part.index[0]));
        Parameter item = item_at(variable.items, at);
        // bash complains of an index before the start, and under `set -e` that ends it.
        if (shell.settings.errexit && at.value_or(0) < 0 && item.is_set != true) {
            end_if(shell, std::nullopt);
        }
        return item;
    }
    return {variable.items.empty() ? Values{} : Values{variable.value()}, 0, has_any};
}

// Lengths and cases depend on the locale.
bool is_ascii(const Value& value) {
    return std::ranges::all_of(value.raw(), [](char letter) { return static_cast<signed char>(letter) > 0; });
}

Value trimmed(const std::string& text, const Pattern& pattern, const std::string& operation) {
    const bool from_start = operation[0] == '#';
    for (std::size_t step = 0; step <= text.size(); ++step) {
        const std::size_t size = operation.size() == 2 ? text.size() - step : step;
        const std::optional<bool> fits =
            matches(text.substr(from_start ? 0 : text.size() - size, size), pattern);
        if (fits != false) {
            return fits ? text.substr(from_start ? size : 0, text.size() - size) : Value::unknown();
        }
    }
    return text;
}

Value replaced(const std::string& text, const Pattern& pattern, const Value& by,
               const std::string& operation) {
    const bool is_plain = pattern.escaped.find_first_of("*?[(") == std::string::npos;
    const std::size_t plain_size = pattern.text.raw().size();
    if (text.empty() || plain_size == 0 || by.raw().find_first_of("&\\") != std::string::npos ||
        (is_plain ? pattern.escaped != pattern.text.raw() && text.size() > longest_trimmed
                  : text.size() > longest_searched)) {
        return Value::unknown();
    }
    Value result;
    std::size_t at = 0;
    for (bool is_done = false; at < text.size() && !is_done;) {
        const std::size_t rest = text.size() - at;
        std::size_t size = is_plain ? std::min(plain_size, rest) : rest;
        std::optional<bool> fits = false;
        for (; size > 0 && (operation != "/%" || size == rest); --size) {
            if (fits = matches(text.substr(at, size), pattern); fits != false) {
                break;
            }
        }
        if (!fits || matches("", pattern) != false) {
            return Value::unknown();
        }
        result += *fits ? by : text.substr(at, 1);
        at += *fits ? size : 1;
        is_done = operation == "/#" || (*fits && operation != "//");
    }
    return result + text.substr(at);
}

Value in_other_case(std::string text, const std::string& operation) {
    for (std::size_t at = 0; at < text.size() && (at == 0 || operation.size() == 2); ++at) {
        text[at] = static_cast<char>(operation[0] == '^' ? std::toupper(text[at]) : std::tolower(text[at]));
    }
    return text;
}

Values slice(Shell& shell, const Part& part, const Parameter& parameter) {
    const auto operand = [&](std::size_t index) {
        return calculate(shell, expand_text(shell, part.operands[index]));
    };
    const std::optional<long> offset = operand(0);
    const std::optional<long> length = part.operands.size() > 1 ? operand(1) : 1L << 30U;
    Values items = parameter.items;
    if (parameter.list != 0 && part.index.empty()) {
        items.insert(items.begin(), shell.variables.value("0"));
    }
    const Value text = items.empty() ? Value() : items[0];
    const long size = parameter.list != 0 ? std::ssize(items) : std::ssize(text.raw());
    if (!offset || !length || (parameter.list != 0 ? !are_countable(items) : !is_ascii(text))) {
        return {parameter.list != 0 ? Value::any_words() : Value::unknown()};
    }
    const long first = *offset < 0 ? *offset + size : *offset;
    if (first < 0 || first > size) {
        return {};
    }
    const long last = *length < 0 ? size + *length : first + std::min(*length, size - first);
    if (last < first || (*length < 0 && parameter.list != 0)) {
        lose(shell, Reason::bad_script, "a length is negative");
        return {};
    }
    return parameter.list != 0 ? Values(items.begin() + first, items.begin() + last)
                               : Values{std::string(text.raw().begin() + first, text.raw().begin() + last)};
}

}  // namespace

Parameter look_up(Shell& shell, const Part& part) {
    Parameter parameter = by_name(shell, part.text, part);
    if (part.prefix != '!') {
        return parameter;
    }
    if (parameter.list != 0 || is_one_of(part.operation, "@ *")) {
        const bool are_indexes = !part.index.empty() && are_countable(parameter.items);
        const bool has_keys = !shell.variables.get(part.text).keys.empty();
        Values indexes;
        for (long index = 0; index < std::ssize(parameter.items); ++index) {
            indexes.push_back(has_keys ? Value::unknown() : Value::of(index));
        }
        return {are_indexes ? indexes : Values{Value::any_words()},
                parameter.list != 0 ? parameter.list : '@'};
    }
    const Value name = joined(parameter.items, " ");
    const bool is_plain = is_name(name.raw()) || name.number().value_or(0) > 0;
    // Without a name there, bash drops the rest of the line and goes on.
    if (!is_plain && (name.is_known() || parameter.is_set != true)) {
        lose(shell, Reason::unknown_value, "a variable that names another may not be set");
    }
    return is_plain ? by_name(shell, name.raw(), {.operation = part.operation})
                    : Parameter{{Value::any_words()}};
}

Values edit(Shell& shell, const Part& part, const Parameter& parameter) {
    const std::string& operation = part.operation;
    if (part.prefix == '#') {
        const Value text = joined(parameter.items, "");
        const bool is_sure = parameter.list != 0 ? are_countable(parameter.items) : is_ascii(text);
        const long size = parameter.list != 0 ? std::ssize(parameter.items) : std::ssize(text.raw());
        return {Value::of(is_sure ? std::optional(size) : std::nullopt)};
    }
    if (operation.empty()) {
        return parameter.items;
    }
    if (operation == ":") {
        return slice(shell, part, parameter);
    }
    const Pattern pattern = expand_pattern(shell, part.operands[0]);
    const Value by = part.operands.size() > 1 ? expand_text(shell, part.operands[1]) : Value();
    Values items;
    for (const Value& item : parameter.items) {
        const std::string& text = item.raw();
        shell.progress->bytes += text.size() * 16;
        const bool is_sure = is_ascii(item) && pattern.text.is_known();
        Value result = Value::unknown();
        if (is_sure && contains("#%", operation.substr(0, 1)) && text.size() <= longest_trimmed) {
            result = trimmed(text, pattern, operation);
        } else if (is_sure && operation[0] == '/') {
            result = replaced(text, pattern, by, operation);
        } else if (is_sure && contains("^,", operation.substr(0, 1)) && pattern.escaped.empty()) {
            result = in_other_case(text, operation);
        }
        result.spreads = item.spreads;
        result.hides_syntax = item.hides_syntax;
        items.push_back(std::move(result));
    }
    return items;
}

}  // namespace torch_env::batch
