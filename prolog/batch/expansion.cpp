// The expansion of words.
#include <algorithm>

#include "batch/shell.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_fields = 2048;
constexpr std::string_view usual_separators = " \t\n";

class Expander {
  public:
    enum class Mode { fields, text, assigned };

    Expander(Shell& shell, Mode mode) : shell_(shell), mode_(mode) {}

    std::vector<Pattern> expand(const Word& word) {
        // An argument that looks like an assignment has its tildes expanded like one.
        const bool has_tilde = std::ranges::any_of(word.parts, [](const Part& part) {
            return part.type == Part::Type::text && contains(part.text, "~");
        });
        takes_lists_ = mode_ == Mode::assigned || (has_tilde && mode_ == Mode::fields && as_assignment(word));
        add(word, false);
        return std::move(fields_);
    }

  private:
    void put(const Value& value, bool quoted) {
        if (!is_open_) {
            fields_.emplace_back();
        }
        is_open_ = true;
        after_blank_ = false;
        shell_.progress->bytes += value.raw().size() + (fields_.back().escaped.empty() ? sizeof(Value) : 0);
        Pattern& field = fields_.back();
        field.text += value;
        for (const char letter : std::string_view(value.raw()).substr(0, field.text.raw().size())) {
            if (quoted && std::string_view("*?[]\\.^$+(){}|").find(letter) != std::string_view::npos) {
                field.escaped += '\\';
            }
            field.escaped += letter;
        }
    }

    Value separators() const {
        const Variable variable = shell_.variables.get("IFS");
        return variable.items.empty() ? std::string(usual_separators) : variable.value();
    }

    // What an expansion gives: split, unless it is quoted.
    void put_result(Value value, bool quoted) {
        if (quoted || mode_ != Mode::fields) {
            value.spreads = value.spreads && mode_ == Mode::fields;
            return put(value, quoted);
        }
        const Value ifs = separators();
        if (!ifs.is_known() || (!value.is_known() && ifs.raw() != usual_separators) ||
            fields_.size() > most_fields) {
            return put(Value::any_words(), false);
        }
        const std::string& raw = value.raw();
        for (std::size_t at = 0; at < raw.size();) {
            const std::size_t end = std::min(raw.find_first_of(ifs.raw(), at), raw.size());
            if (end == at) {
                const bool is_blank = usual_separators.find(raw[at++]) != std::string_view::npos;
                if (!is_blank && !is_open_ && !after_blank_) {
                    put({}, true);
                }
                after_blank_ = is_blank && (is_open_ || after_blank_);
                is_open_ = false;
                continue;
            }
            Value piece = end - at == raw.size() ? value : raw.substr(at, end - at);
            piece.hides_syntax = value.hides_syntax && !piece.is_known();
            piece.spreads = !piece.is_known() &&
                            (piece.hint() == Value::Hint::none || piece.hint() == Value::Hint::unset);
            put(piece, false);
            at = end;
        }
    }

    void put_list(const Values& items, char list, bool quoted) {
        const Value ifs = separators();
        const Value first = ifs.is_known() ? ifs.raw().substr(0, 1) : Value::unknown();
        if (mode_ != Mode::fields || (quoted && list == '*')) {
            const bool is_plain = ifs.raw() == usual_separators || list == '*';
            return put_result(joined(items, list == '*' ? first : is_plain ? " " : Value::unknown()), quoted);
        }
        if (!quoted && ifs.raw() != usual_separators) {
            return put(Value::any_words(), false);
        }
        for (const Value& item : items) {
            is_open_ = is_open_ && &item == items.data();
            put_result(item, quoted);
        }
    }

    void add_text(const Part& part, bool is_first, bool is_last, bool is_operand) {
        const std::string& text = part.text;
        const auto put_plain = [&](std::size_t start, std::size_t end) {
            // Text that `eval` is given may have gaps of its own, and one after a $ is a variable's name.
            Value plain = replace_all(text.substr(start, end - start), std::string{'$', Value::gap},
                                      std::string(1, Value::gap));
            plain.spreads = !plain.is_known() && !part.quoted && mode_ == Mode::fields;
            if (is_operand && !part.quoted) {
                put_result(plain, false);
            } else if (part.quoted || end > start) {
                put(plain, part.quoted);
            }
        };
        std::size_t done = 0;
        for (std::size_t at = part.quoted ? std::string::npos : text.find('~'); at != std::string::npos;
             at = text.find('~', std::max(at + 1, done))) {
            const bool follows_sign =
                at > 0 && takes_lists_ &&
                (text[at - 1] == ':' || (mode_ == Mode::fields && is_first && at == text.find('=') + 1));
            const std::size_t end = std::min(text.find_first_of(takes_lists_ ? "/:" : "/", at), text.size());
            if (((at == 0 && is_first) || follows_sign) && (end < text.size() || is_last)) {
                put_plain(done, at);
                const Variable home = shell_.variables.get("HOME");
                put(end == at + 1 && !home.items.empty() ? home.value() : Value::unknown(), true);
                done = end;
            }
        }
        put_plain(done, text.size());
    }

    // The operand may or may not be expanded.
    Value perhaps(const Word& operand) {
        Shell other = shell_;
        Value value = expand_text(other, operand);
        if (other.goes_on()) {
            merge(shell_, other);
        } else {
            shell_.progress->fallen.push_back(std::move(other));
        }
        return value;
    }

    // The reading goes on, since a site's filter may add the option.
    void note_missing_option(const std::string& name) {
        const Progress& progress = *shell_.progress;
        if (contains(progress.start.left_unset, name) && !progress.at.in_step && !shell_.lost &&
            !contains(shell_.variables.changed(), name)) {
            note_mistake(shell_, Mistake::Kind::needs_option, name, "");
        }
    }

    // ${NAME:-word} and its kin. Returns whether that has put the result in place.
    bool add_alternative(const Part& part, Parameter& parameter) {
        const char sign = part.operation.back();
        const std::optional<bool> is_empty = joined(parameter.items, " ").is_empty();
        std::optional<bool> has_value = parameter.is_set;
        if (is_empty == false || part.operation.size() > 1) {
            has_value = is_empty ? std::optional(!*is_empty) : std::nullopt;
        }
        if (sign == '?') {
            note_missing_option(part.text);
            end_if(shell_, has_value ? std::optional(!*has_value) : std::nullopt);
            return false;
        }
        if (has_value == (sign != '+')) {
            return false;
        }
        const bool has_list = std::ranges::any_of(part.operands[0].parts, [](const Part& inner) {
            return inner.text == "@" || !inner.index.empty();
        });
        // Beside "$@", bash may split the word after a backslash.
        const bool has_backslash = part.quoted && contains(script::outline(part.operands[0]), "\\");
        if ((mode_ == Mode::fields ? has_backslash : has_list) && sign != '=') {
            perhaps(part.operands[0]);  // bash has faults of its own here
            put_result(Value::any_words(), true);
            return true;
        }
        if (has_value && sign != '=') {
            if (part.quoted && part.operands[0].parts.empty()) {
                put({}, true);
            }
            if (has_value == (sign == '+')) {
                add(part.operands[0], true);
                // An empty list in there is an empty word in some releases of bash.
                if (part.quoted && !is_open_) {
                    put(Value::any_words(), true);
                }
            }
            return true;
        }
        Value value = has_value ? expand_text(shell_, part.operands[0]) : perhaps(part.operands[0]);
        if (!has_value) {
            const Value own = joined(parameter.items, " ");
            const bool is_scratch = own.hint() == Value::Hint::elsewhere && value.raw().starts_with("/tmp");
            value = sign == '+' || parameter.list != 0 ? Value::any_words()
                    : is_scratch                       ? own
                                                       : either(own, value);
        }
        if (sign == '=' && (!is_name(part.text) || !part.index.empty() || part.prefix != 0)) {
            lose(shell_, Reason::unread_lines, "the line assigns in a way that is not followed");
        } else if (sign == '=') {
            assign(shell_, part.text, value);
        }
        value.spreads = parameter.list != 0 || has_list;
        parameter = {{value}};
        return false;
    }

    void add_variable(const Part& part) {
        Parameter parameter = look_up(shell_, part);
        const bool has_alternative =
            !part.operation.empty() &&
            std::string_view("-+=?").find(part.operation.back()) != std::string_view::npos;
        if (has_alternative) {
            if (add_alternative(part, parameter)) {
                return;
            }
        } else {
            if (shell_.settings.nounset && parameter.list == 0) {
                if (parameter.is_set == false && !shell_.lost) {
                    note_mistake(shell_, Mistake::Kind::unset_variable, part.text, "");
                }
                note_missing_option(part.text);
                end_if(shell_, parameter.is_set ? std::optional(!*parameter.is_set) : std::nullopt);
            }
            parameter.items = edit(shell_, part, parameter);
            parameter.list = part.prefix == '#' ? '\0' : parameter.list;
        }
        if (parameter.list != 0) {
            put_list(parameter.items, parameter.list, part.quoted);
        } else {
            put_result(parameter.items.empty() ? Value() : parameter.items[0], part.quoted);
        }
    }

    void add(const Word& word, bool is_operand) {
        for (auto part = word.parts.begin(); part != word.parts.end() && shell_.goes_on(); ++part) {
            switch (part->type) {
                case Part::Type::text:
                    add_text(*part, part == word.parts.begin(), part + 1 == word.parts.end(), is_operand);
                    break;
                case Part::Type::variable:
                    add_variable(*part);
                    break;
                case Part::Type::command:
                    put_result(substitute(shell_, part->commands[0]), part->quoted);
                    break;
                case Part::Type::process: {
                    const Value status = shell_.status;
                    substitute(shell_, part->commands[0]);
                    shell_.status = status;
                    put(Value("/dev/fd/") + Value::unknown(), true);
                    break;
                }
                case Part::Type::arithmetic:
                    put_result(Value::of(calculate(shell_, expand_text(shell_, part->operands[0]))),
                               part->quoted);
                    break;
                default:
                    put(Value::unknown(), true);
            }
        }
    }

    Shell& shell_;
    Mode mode_;
    std::vector<Pattern> fields_;
    bool is_open_ = false;
    bool after_blank_ = false;
    bool takes_lists_ = false;
};

Pattern expand_whole(Shell& shell, const Word& word, Expander::Mode mode) {
    std::vector<Pattern> fields = Expander(shell, mode).expand(word);
    return fields.empty() ? Pattern{} : std::move(fields[0]);
}

}  // namespace

Values expand_fields(Shell& shell, const std::vector<Word>& words) {
    Values values;
    const auto add = [&](const Word& word) {
        for (const Pattern& field : Expander(shell, Expander::Mode::fields).expand(word)) {
            std::ranges::move(find_files(shell, field), std::back_inserter(values));
        }
        if (values.size() > most_fields) {
            values.resize(most_fields);
            values.back() = Value::any_words();
            values.back().hides_syntax = true;
        }
    };
    for (const Word& word : words) {
        const auto has_brace = [](const Part& part) { return !part.quoted && contains(part.text, "{"); };
        if (shell.progress->at.is_bash && std::ranges::any_of(word.parts, has_brace)) {
            std::ranges::for_each(expand_braces(word), add);
        } else {
            add(word);
        }
    }
    return values;
}

Value expand_text(Shell& shell, const Word& word, bool is_assigned) {
    return expand_whole(shell, word, is_assigned ? Expander::Mode::assigned : Expander::Mode::text).text;
}

Pattern expand_pattern(Shell& shell, const Word& word) {
    return expand_whole(shell, word, Expander::Mode::text);
}

}  // namespace torch_env::batch
