#include "core/protocol.hpp"

#include <nlohmann/json.hpp>

#include "core/wire.hpp"

namespace torch_env::protocol {
namespace {

template <class Message, class Reader>
std::optional<Message> decode(const std::string& line, const char* required_field, const Reader& read) {
    const std::optional<Json> object = wire::decode(line);
    if (!object || !object->contains(required_field)) {
        return std::nullopt;
    }
    try {
        return read(*object);
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

}  // namespace

std::string encode(const Question& question) {
    return wire::encode({{"occasion", question.occasion},
                         {"options", question.options},
                         {"job", question.job},
                         {"config", question.config},
                         {"seconds", question.seconds},
                         {"command", question.command},
                         {"environment", question.environment},
                         {"local_rank", question.local_rank},
                         {"local_tasks", question.local_tasks},
                         {"mode", question.mode},
                         {"mistake", question.mistake}});
}

std::string encode(const Answer& answer) {
    return wire::encode({{"complete", answer.complete},
                         {"exit_code", answer.exit_code},
                         {"report", answer.report},
                         {"changes", wire::from_patch(answer.changes)},
                         {"cpus", answer.cpus},
                         {"job", answer.job}});
}

std::optional<Question> decode_question(const std::string& line) {
    return decode<Question>(line, "occasion", [](const Json& object) {
        return Question{object.value("occasion", ""),
                        object.value("options", Options{}),
                        object.value("job", Options{}),
                        object.value("config", ""),
                        object.value("seconds", 0),
                        object.value("command", Strings{}),
                        object.value("environment", Strings{}),
                        object.value("local_rank", 0),
                        object.value("local_tasks", 1),
                        object.value("mode", ""),
                        object.value("mistake", "")};
    });
}

std::optional<Answer> decode_answer(const std::string& line) {
    return decode<Answer>(line, "complete", [](const Json& object) {
        return Answer{object.value("complete", false),
                      object.value("exit_code", 0),
                      object.value("report", ""),
                      wire::to_patch(object.value("changes", Json::object())),
                      object.value("cpus", std::vector<int>{}),
                      object.value("job", Options{})};
    });
}

}  // namespace torch_env::protocol
