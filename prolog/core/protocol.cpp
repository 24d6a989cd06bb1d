#include "core/protocol.hpp"

#include "core/colour.hpp"
#include "core/files.hpp"
#include "core/printable.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::protocol {
namespace {

constexpr std::size_t longest_question = std::size_t{64} << 20U;
// Slurm reports success for a variable that is longer, and drops it.
constexpr std::size_t longest_variable = 131072 - 3;

}  // namespace

Result<Question> read_question() {
    const std::string text = read_descriptor(STDIN_FILENO, longest_question + 1).value_or("");
    if (text.size() > longest_question) {
        return failure(ErrorKind::invalid, "the job's options, command and environment have more than {} MiB",
                       longest_question >> 20U);
    }
    auto question = decode_question(text);
    if (!question) {
        return failure(ErrorKind::invalid, "this command is for the Slurm plugin");
    }
    if (!question->rejected.empty()) {
        question->mistake = fmt::format(
            "plugstack.conf gives torch_env.so the argument '{}'; it takes mode=enforce|warn|off, "
            "config=/ABSOLUTE/PATH, deadline=SECONDS and default=PARTITIONS:PROFILE[:MODE]",
            question->rejected);
    }
    return *std::move(question);
}

std::string reply_to(const Question& question, Answer answer) {
    if (question.occasion != "srun" && question.occasion != "allocation") {
        std::string lost;
        std::erase_if(answer.changes, [&lost](const auto& change) {
            const bool too_long =
                change.second && change.first.size() + change.second->size() > longest_variable;
            lost = too_long && lost.empty() ? change.first : lost;
            return too_long;
        });
        if (!lost.empty() && question.local_rank == 0 && answer.exit_code == exit_code::may_run) {
            answer.report += fmt::format("torch-env: Slurm would not set {}, which is longer than 128 KiB\n",
                                         printable(lost));
        }
    }
    if (question.terminal) {
        answer.report = coloured(answer.report, Environment::from_entries(question.environment));
    }
    return encode(answer) + '\n';
}

}  // namespace torch_env::protocol
