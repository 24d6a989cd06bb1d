#include "wire/protocol.hpp"

#include <algorithm>

#include "wire/json.hpp"

namespace torch_env::protocol {
namespace {

using wire::Value;
using Kind = Value::Kind;

// The first field is the one that a message must have.
template <class Visit>
void each_field(Question& question, const Visit& visit) {
    visit("occasion", question.occasion);
    visit("options", question.options);
    visit("job", question.job);
    visit("config", question.config);
    visit("seconds", question.seconds);
    visit("command", question.command);
    visit("environment", question.environment);
    visit("local_rank", question.local_rank);
    visit("local_tasks", question.local_tasks);
    visit("mode", question.mode);
    visit("mistake", question.mistake);
    visit("rejected", question.rejected);
    visit("terminal", question.terminal);
    visit("defaults", question.defaults);
}

template <class Visit>
void each_field(Answer& answer, const Visit& visit) {
    visit("complete", answer.complete);
    visit("exit_code", answer.exit_code);
    visit("report", answer.report);
    visit("changes", answer.changes);
    visit("cpus", answer.cpus);
    visit("job", answer.job);
    visit("ends_step", answer.ends_step);
    visit("reason_to_move", answer.reason_to_move);
    visit("lacks_mark", answer.lacks_mark);
}

template <class Field>
Value value_of(const Field& field) {
    if constexpr (std::is_same_v<Field, bool>) {
        return {Kind::literal, field ? "true" : "false"};
    } else if constexpr (std::is_same_v<Field, int>) {
        return {Kind::literal, std::to_string(field)};
    } else if constexpr (std::is_same_v<Field, std::string>) {
        return {Kind::string, field};
    } else if constexpr (std::is_same_v<Field, std::optional<std::string>>) {
        return field ? value_of(*field) : Value{Kind::literal, "null"};
    } else if constexpr (std::is_same_v<Field, Options> || std::is_same_v<Field, Patch>) {
        Value object{Kind::object};
        for (const auto& [key, item] : field) {
            object.keys.push_back(key);
            object.items.push_back(value_of(item));
        }
        return object;
    } else {
        Value array{Kind::array};
        for (const auto& item : field) {
            array.items.push_back(value_of(item));
        }
        return array;
    }
}

// Returns whether the value is of the field's type.
template <class Field>
bool assign(Field& field, const Value& value) {
    bool fits = true;
    if constexpr (std::is_same_v<Field, bool>) {
        field = value.text == "true";
    } else if constexpr (std::is_same_v<Field, int>) {
        field = static_cast<int>(parse_integer(value.text).value_or(0));
    } else if constexpr (std::is_same_v<Field, std::string>) {
        field = value.text;
    } else if constexpr (std::is_same_v<Field, std::optional<std::string>>) {
        field = value.kind == Kind::string ? std::optional(value.text) : std::nullopt;
    } else if constexpr (std::is_same_v<Field, Options> || std::is_same_v<Field, Patch>) {
        for (std::size_t i = 0; i < value.keys.size(); ++i) {
            fits = fits && assign(field[value.keys[i]], value.items[i]);
        }
    } else {
        for (const Value& item : value.items) {
            fits = fits && assign(field.emplace_back(), item);
        }
    }
    const Value again = value_of(field);
    return fits && again.kind == value.kind && again.text == value.text;
}

template <class Message>
std::string encode_message(Message message) {
    Value object{Kind::object};
    each_field(message, [&object](const char* key, const auto& field) {
        object.keys.emplace_back(key);
        object.items.push_back(value_of(field));
    });
    return wire::to_text(object);
}

// A field that we do not know is passed over, and one that is absent keeps its default.
template <class Message>
std::optional<Message> decode_message(const std::string& line) {
    const Value object = wire::from_text(line).value_or(Value{});
    Message message;
    bool valid = true;
    bool required = true;
    each_field(message, [&](const char* key, auto& field) {
        const auto found = std::find(object.keys.begin(), object.keys.end(), key);
        valid =
            valid && (found == object.keys.end() ? !required
                                                 : assign(field, object.items[found - object.keys.begin()]));
        required = false;
    });
    return valid ? std::optional(std::move(message)) : std::nullopt;
}

}  // namespace

std::string encode(const Question& question) {
    return encode_message(question);
}

std::string encode(const Answer& answer) {
    return encode_message(answer);
}

std::optional<Question> decode_question(const std::string& line) {
    return decode_message<Question>(line);
}

std::optional<Answer> decode_answer(const std::string& line) {
    return decode_message<Answer>(line);
}

}  // namespace torch_env::protocol
