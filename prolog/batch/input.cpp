// `read` and `mapfile`. What they read is unknown, but for text that the line itself gives to `read`.
#include <algorithm>
#include <utility>

#include "batch/shell.hpp"

namespace torch_env::batch {
namespace {

// Input that reaches a command in any other way may have been read by an earlier one.
std::optional<std::string> own_first_line(const Context& at) {
    const auto is_input = [](const Redirection& one) { return one.descriptor == 0; };
    if (!at.is_bash || at.in_expanded_text || at.statement == nullptr || !at.input ||
        std::ranges::none_of(at.statement->redirections, is_input)) {
        return std::nullopt;
    }
    const std::size_t end = at.input->raw().find('\n');
    const Value line = at.input->raw().substr(0, end);
    return end != std::string::npos && line.is_known() && !contains(line.raw(), "\\")
               ? std::optional(line.raw())
               : std::nullopt;
}

std::optional<Values> own_fields(const Shell& shell) {
    const std::optional<std::string> line = own_first_line(shell.progress->at);
    const Variable variable = shell.variables.get("IFS");
    const Value value = variable.items.empty() ? " \t" : variable.value();
    if (!line || !value.is_known()) {
        return std::nullopt;
    }
    const std::string& separators = value.raw();
    std::string blanks;
    std::ranges::copy_if(separators, std::back_inserter(blanks),
                         [](char one) { return one == ' ' || one == '\t'; });
    Values fields;
    for (std::size_t at = line->find_first_not_of(blanks); at < line->size();) {
        const std::size_t end = line->find_first_of(separators, at);
        fields.emplace_back(line->substr(at, end - at));
        at = line->find_first_not_of(blanks, end);
        if (at < line->size() && contains(separators, line->substr(at, 1))) {
            at = line->find_first_not_of(blanks, at + 1);
        }
    }
    return fields;
}

}  // namespace

Shells read_input(Shell shell, const Values& words) {
    const bool is_read = words[0].raw() == "read";
    const std::string_view with_value = is_read ? "dinNptu" : "dnOsuCc";
    std::string letters;
    Values names;
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
        const std::string& raw = word->raw();
        if (raw.starts_with('-')) {
            letters += raw;
            word += raw.find_first_of(with_value) == raw.size() - 1 && word + 1 != words.end() ? 1 : 0;
        } else if (is_name(raw)) {
            names.push_back(*word);
        } else {
            return not_followed(std::move(shell), words);
        }
    }
    const bool is_array = !is_read || contains(letters, "a");
    const bool is_plain = is_read && is_one_of(letters + '.', ". -r. -a. -ra. -r-a.");
    const auto is_scalar_or_list = [&shell](const Value& name) {
        const Variable::Shape shape = shell.variables.get(name.raw()).shape;
        return shape == Variable::Shape::scalar || shape == Variable::Shape::array;
    };
    const bool can_take_fields = is_plain && (is_array ? names.size() == 1 : !names.empty()) &&
                                 std::ranges::all_of(names, is_scalar_or_list);
    const std::optional<Values> fields = can_take_fields ? own_fields(shell) : std::nullopt;
    if (names.empty()) {
        names.emplace_back(is_read ? "REPLY" : "MAPFILE");
    }
    for (std::size_t index = 0; index < names.size(); ++index) {
        const std::string& name = names[index].raw();
        if (is_array && fields) {
            assign_list(shell, name, *fields);
        } else if (is_array) {
            assign_item(shell, name, Value::unknown(), Value::unknown());
        } else if (!fields || (index + 1 == names.size() && fields->size() > names.size())) {
            assign(shell, name, Value::unknown());  // the last name takes the rest of the line
        } else {
            assign(shell, name, index < fields->size() ? (*fields)[index] : Value());
        }
    }
    const bool has_line = std::exchange(shell.has_line_to_read, false) && is_plain && !is_array;
    return with_outcome(std::move(shell), fields || has_line ? std::optional(true) : std::nullopt);
}

}  // namespace torch_env::batch
