// torch-env plugin: answers the SPANK plugin. See wire/protocol.hpp.
#include "answers/answers.hpp"
#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/files.hpp"

namespace torch_env::cli {
namespace {

const Result<protocol::Question>& the_question() {
    static const auto question = protocol::read_question();
    return question;
}

void send(const protocol::Answer& answer) {
    print_output(protocol::reply_to(the_question().value(), answer));
}

Request request_of(const protocol::Question& question) {
    Request request;
    request.command = question.command;
    request.environment = Environment::from_entries(question.environment);
    request.directory = working_directory();
    request.config = question.config;
    request.default_mode = parse_mode(question.mode).value_or(Mode::enforce);
    request.deadline = Deadline::in(std::chrono::seconds(question.seconds));
    return request;
}

int answer_plugin(const Arguments& /*arguments*/) {
    const auto& question = the_question();
    if (!question) {
        return usage_error(question.error().message);
    }
    Request request = request_of(*question);
    const Result<void> options = read_plugin_options(question->options, request);
    answers::answer(*question, std::move(request), options, send);
    return exit_code::may_run;
}

}  // namespace

Subcommand plugin_command() {
    return {"plugin", "", {}, "", answer_plugin};
}

}  // namespace torch_env::cli
