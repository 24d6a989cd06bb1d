// NAME=value, and the commands that declare and unset variables.
#include <algorithm>

#include "batch/shell.hpp"

namespace torch_env::batch {
namespace {

using Shape = Variable::Shape;
using Attribute = Variable::Attribute;

// An assignment with its words expanded.
struct Binding {
    std::string name;
    std::optional<Value> index;
    bool appends = false;
    bool is_list = false;
    Values values;  // none for a bare name
    std::vector<std::optional<Value>> keys;
};

Binding binding_of(Shell& shell, const Assignment& assignment) {
    Binding binding{assignment.name, {}, assignment.appends};
    const std::vector<Part>& parts = assignment.value.parts;
    binding.is_list = parts.size() == 1 && parts[0].type == Part::Type::array;
    if (!binding.is_list) {
        binding.values = {expand_text(shell, assignment.value, true)};
    }
    for (const Word& word : binding.is_list ? parts[0].operands : std::vector<Word>{}) {
        const std::optional<Assignment> item = as_assignment(word, true);
        binding.keys.resize(binding.values.size());
        if (item && item->index) {
            binding.keys.emplace_back(item->appends ? Value::unknown() : expand_text(shell, *item->index));
            binding.values.push_back(expand_text(shell, item->value, true));
        } else {
            // Here a word that looks like an assignment is not expanded like one.
            Word plain = word;
            plain.parts.insert(plain.parts.begin(), as_assignment(word) ? 1 : 0, {.quoted = true});
            std::ranges::move(expand_fields(shell, {plain}), std::back_inserter(binding.values));
        }
    }
    binding.keys.resize(binding.values.size());
    if (assignment.index) {
        binding.index = expand_text(shell, *assignment.index);
    }
    return binding;
}

void forget_items(Variable& variable) {
    variable.items = {Value::any_words()};
    variable.items[0].hides_syntax = true;
    variable.keys.clear();
}

// Where that item is, or would go. Arrays with holes are not followed.
std::optional<std::size_t> position(Shell& shell, const Variable& variable, const Value& index) {
    const long size = std::ssize(variable.items);
    if (variable.shape == Shape::associative || variable.shape == Shape::unknown) {
        const auto key = std::ranges::find(variable.keys, index.raw());
        const bool is_sure =
            variable.shape == Shape::associative && index.is_known() && are_countable(variable.items);
        return is_sure ? std::optional(static_cast<std::size_t>(key - variable.keys.begin())) : std::nullopt;
    }
    const std::optional<long> number = index.raw() == "0" ? 0 : calculate(shell, index);
    const long at = number ? *number + (*number < 0 ? size : 0) : -1;
    // Then bash drops the rest of the command, with any loop around it.
    if (number.value_or(0) < 0 && (at < 0 || !are_countable(variable.items))) {
        lose(shell, Reason::bad_script, "an index may lie before the start of its array");
    }
    const bool is_sure = at >= 0 && at <= size &&
                         (are_countable(variable.items) || (number == 0 && variable.shape == Shape::scalar));
    return is_sure ? std::optional(static_cast<std::size_t>(at)) : std::nullopt;
}

void put_item(Shell& shell, Variable& variable, const Value& index, Value value, bool appends) {
    const std::optional<std::size_t> at = position(shell, variable, index);
    if (!at) {
        forget_items(variable);
        // The first item is the value, whatever else there may be.
        if (variable.shape == Shape::unknown && index.raw() == "0" && !appends &&
            variable.attribute == Attribute::none) {
            variable.items.insert(variable.items.begin(), std::move(value));
        }
        return;
    }
    if (*at == variable.items.size()) {
        variable.items.emplace_back();
        if (variable.shape == Shape::associative) {
            variable.keys.push_back(index.raw());
        }
    }
    Value& item = variable.items[*at];
    if (variable.attribute == Attribute::integer) {
        const Value sum = appends && item.is_empty() != true ? item + "+(" + value + ")" : value;
        item = Value::of(calculate(shell, sum));
    } else {
        item = variable.attribute == Attribute::unknown ? Value::unknown() : appends ? item + value : value;
    }
    item.spreads = false;
}

void store(Shell& shell, const std::string& name, Variable variable) {
    if (name == "LD_LIBRARY_PATH" && !contains(variable.value().raw(), shell.variables.value(name).raw())) {
        shell.remark = std::make_shared<const std::string>(fmt::format(
            "line {} replaces LD_LIBRARY_PATH; to add to it, end the value with :$LD_LIBRARY_PATH",
            shell.progress->at.place.line));
    }
    for (const Value& item : variable.items) {
        shell.progress->bytes += item.raw().size() + sizeof(Value);
    }
    if (name == "OPTIND") {
        shell.variables.set("getopts offset", {{"1"}});
    }
    shell.variables.set(name, std::move(variable));
}

void bind(Shell& shell, const Binding& binding) {
    Variable variable = shell.variables.get(binding.name);
    if (!shell.goes_on()) {
        return;
    }
    if (variable.attribute == Attribute::readonly) {
        return lose(shell, Reason::bad_script, "the line sets a variable that is read-only");
    }
    const bool is_array = binding.is_list || binding.index;
    if ((variable.is_presumed_unset && is_array) || (binding.is_list && !binding.appends)) {
        variable.items.clear();
        variable.keys.clear();
    }
    variable.is_presumed_unset = false;
    variable.shape = is_array && variable.shape == Shape::scalar ? Shape::array : variable.shape;
    variable.exported = shell.settings.allexport && !is_array ? true : variable.exported;
    if (!binding.is_list) {
        put_item(shell, variable, binding.index.value_or("0"), binding.values[0], binding.appends);
    }
    const bool has_keys = std::ranges::any_of(binding.keys, [](const auto& key) { return key.has_value(); });
    for (std::size_t index = 0; binding.is_list && index < binding.values.size(); ++index) {
        if (const std::optional<Value>& key = binding.keys[index]) {
            put_item(shell, variable, *key, binding.values[index], false);
        } else if (!has_keys && variable.shape != Shape::associative &&
                   variable.attribute == Attribute::none) {
            variable.items.push_back(binding.values[index]);
        } else {
            forget_items(variable);
        }
    }
    store(shell, binding.name, std::move(variable));
}

// The options of one `declare`, `export`, `local` or `readonly`.
struct Declaring {
    std::string letters;
    std::string removed;
    bool has(char letter) const { return letters.find(letter) != std::string::npos; }
};

void declare_one(Shell& shell, const Binding& binding, const Declaring& how, bool is_local) {
    Variable variable = shell.variables.get(binding.name);
    shell.progress->exports[binding.name] += how.has('x') || how.has('r') ? 1 : 0;
    if (is_local && variable.attribute != Attribute::readonly &&
        shell.shadowed.emplace(std::pair(shell.progress->at.functions, binding.name), variable).second) {
        // A program still gets the outer value, unless the local one is a string.
        const bool shows_outer = variable.exported != false &&
                                 (binding.values.empty() || binding.is_list || !shell.progress->at.is_bash);
        variable = {.exported = variable.exported};
        if (shows_outer || (!shell.progress->at.is_bash && binding.values.empty())) {
            variable.items = {Value::any_words()};
            variable.shape = binding.is_list || how.has('a') || how.has('A') ? Shape::unknown : Shape::scalar;
        }
    }
    if (how.has('a') || how.has('A')) {
        variable.items = variable.is_presumed_unset ? Values{} : variable.items;
        variable.is_presumed_unset = false;
        if (how.has('A') && variable.shape != Shape::associative && !variable.items.empty()) {
            forget_items(variable);
        }
        variable.shape = variable.shape != Shape::scalar ? variable.shape
                         : how.has('A')                  ? Shape::associative
                                                         : Shape::array;
    }
    if (variable.attribute != Attribute::readonly) {
        variable.attribute = how.has('l') || how.has('u') || contains(how.removed, "i") ? Attribute::unknown
                             : how.has('i')                                             ? Attribute::integer
                                                                                        : variable.attribute;
    }
    shell.variables.set(binding.name, variable);
    if (binding.is_list || !binding.values.empty()) {
        bind(shell, binding);
    }
    variable = shell.variables.get(binding.name);
    variable.exported = contains(how.removed, "x") ? false : how.has('x') ? true : variable.exported;
    // Behind a local variable that is not exported, a program still gets the outer one.
    const auto is_outer = [&binding](const auto& entry) {
        return entry.first.second == binding.name && entry.second.exported != false;
    };
    if (contains(how.removed, "x") && std::ranges::any_of(shell.shadowed, is_outer)) {
        variable.exported.reset();
    }
    variable.attribute = how.has('r') ? Attribute::readonly : variable.attribute;
    shell.variables.set(binding.name, std::move(variable));
}

// Returns whether the word could be followed.
bool read_declared(const Value& word, Declaring& how, std::vector<Binding>& bindings) {
    const std::string& raw = word.raw();
    if (bindings.empty() && (raw.starts_with('-') || raw.starts_with('+'))) {
        std::string& letters = raw[0] == '-' ? how.letters : how.removed;
        letters += raw.substr(1);
        return word.is_known();
    }
    const std::size_t sign = raw.find('=');
    bindings.push_back({raw.substr(0, sign)});
    if (sign != std::string::npos) {
        bindings.back().values = {raw.substr(sign + 1)};
    }
    return !word.spreads && (is_name(bindings.back().name) || how.has('f') || how.has('F'));
}

}  // namespace

void assign(Shell& shell, const std::string& name, const Value& value) {
    bind(shell, {.name = name, .values = {value}});
}

void assign_item(Shell& shell, const std::string& name, const Value& index, const Value& value) {
    bind(shell, {.name = name, .index = index, .values = {value}});
}

void assign_list(Shell& shell, const std::string& name, const Values& values) {
    Binding binding{.name = name, .is_list = true, .values = values};
    binding.keys.resize(values.size());
    bind(shell, binding);
}

void assign(Shell& shell, const Assignment& assignment) {
    bind(shell, binding_of(shell, assignment));
}

Shells declare(Shell&& shell, const std::string& command, const std::vector<Word>& words) {
    Declaring how{command == "export" ? "x" : command == "readonly" ? "r" : ""};
    std::vector<Binding> bindings;
    bool is_followed = true;
    for (const Word& word : words) {
        if (const std::optional<Assignment> assignment = as_assignment(word)) {
            bindings.push_back(binding_of(shell, *assignment));
            continue;
        }
        for (const Value& field : expand_fields(shell, {word})) {
            is_followed = read_declared(field, how, bindings) && is_followed;
        }
    }
    const bool is_export = command == "export";
    if (!shell.goes_on()) {
        return only(std::move(shell));
    }
    if (!is_followed ||
        how.letters.find_first_not_of(is_export ? "-xnfp" : "-xraAilugfFp") != std::string::npos) {
        return lost(std::move(shell), is_followed ? Reason::unread_lines : Reason::unknown_value,
                    fmt::format("`{}` {}", command,
                                is_followed ? "has an option that is not followed"
                                            : "sets variables that it does not name"));
    }
    if (how.has('f') || how.has('F') || how.has('p') || bindings.empty()) {
        bool are_defined = true;
        for (const Binding& binding : bindings) {
            are_defined = are_defined && is_function(shell, binding.name);
            if (const Variable* const function = shell.functions.find(binding.name);
                function != nullptr && how.has('x')) {
                shell.functions.set(binding.name, {.items = function->items, .exported = !how.has('n')});
            }
        }
        print(shell, how.has('x') && how.has('f') ? Value() : Value::unknown());
        return with_outcome(std::move(shell),
                            are_defined && how.has('x') ? std::optional(true) : std::nullopt);
    }
    const bool in_function = shell.progress->at.functions > 0;
    if (command == "local" && !in_function) {
        return with_status(std::move(shell), "1");
    }
    how.removed += is_export && how.has('n') ? "x" : "";
    for (const Binding& binding : bindings) {
        const auto is_shadowed = [&binding](const auto& entry) { return entry.first.second == binding.name; };
        if (how.has('g') && std::ranges::any_of(shell.shadowed, is_shadowed)) {
            return lost(std::move(shell), Reason::unread_lines,
                        "a global variable is set behind a local one");
        }
        declare_one(shell, binding, how,
                    in_function && !how.has('g') && !is_one_of(command, "export readonly"));
    }
    return with_status(std::move(shell), "0");
}

Shells unset(Shell shell, const Values& words) {
    const bool of_functions = contains(shown(words), "-f");
    for (const Value& word : from(words, 1)) {
        const std::string name = word.raw().substr(0, word.raw().find('['));
        if (name.starts_with('-')) {
            continue;
        }
        Variable variable = shell.variables.get(name);
        // In a function that another has called, this would uncover the variable behind that one's.
        const auto is_callers = [&](const auto& entry) {
            return entry.first.second == name && entry.first.first < shell.progress->at.functions;
        };
        if (contains(name, std::string(1, Value::gap)) ||
            (!of_functions && (variable.attribute == Attribute::readonly ||
                               std::ranges::any_of(shell.shadowed, is_callers)))) {
            return lost(std::move(shell), Reason::unknown_value, "what the line unsets is not known");
        }
        const bool is_unset = variable.items.empty() || variable.is_presumed_unset;
        if (of_functions || (is_unset && !contains(shown(words), "-v") && is_function(shell, name))) {
            shell.functions.set(name, {});
        } else if (name != word.raw()) {
            forget_items(variable);
            shell.variables.set(name, variable);
        } else {
            const auto outer = shell.shadowed.find({shell.progress->at.functions, name});
            const bool shows_outer = outer != shell.shadowed.end() && outer->second.exported != false;
            shell.variables.set(name, shows_outer ? either(Variable{}, outer->second) : Variable{});
        }
    }
    return with_status(std::move(shell), "0");
}

}  // namespace torch_env::batch
