#include "program/requirements.hpp"

#include "core/files.hpp"
#include "program/packages.hpp"
#include "program/probe.hpp"

namespace torch_env::program {

std::optional<Version> Requirement::lower_bound() const {
    for (const std::string& clause : split(specifiers, ',')) {
        if (clause.starts_with('>') || clause.starts_with("~=") || clause.starts_with("==")) {
            return Version::parse(clause.substr(std::min(clause.find_first_not_of(">=~"), clause.size())));
        }
    }
    return std::nullopt;
}

std::vector<Requirement> requirements_in(std::string_view metadata) {
    constexpr std::string_view field = "requires-dist:";
    std::vector<Requirement> requirements;
    for (const std::string& line :
         split_lines(metadata.substr(0, std::min(metadata.find("\n\n"), metadata.find("\n\r\n"))))) {
        std::string bare = to_lower(line.substr(0, field.size())) == field ? line.substr(field.size()) : "";
        std::erase_if(bare, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
        const Strings parts = split(bare, ';');
        const bool is_extra =
            parts.size() == 2 && parts[1].starts_with("extra==") && !contains(parts[1], "_version");
        if (parts.size() == 1 || is_extra) {
            const std::string wanted = parts[0].substr(0, parts[0].find('@'));  // less any URL
            requirements.push_back({requirement_name(wanted),
                                    wanted.substr(std::min(wanted.find_first_of("<>=!~"), wanted.size())),
                                    is_extra});
        }
    }
    return requirements;
}

std::vector<Requirement> requirements_of(const Distribution& distribution) {
    return requirements_in(
        read_file(distribution.metadata + "/METADATA", std::size_t{256} << 10U).value_or(""));
}

bool are_satisfied(Deadline deadline, const Program& pip, const Environment& environment,
                   const Strings& requirements) {
    const ProcessRequest request =
        probe_request(pip, environment, "torch_env_probe.requirements", "tell_if_satisfied", requirements);
    Strings question = request.arguments;
    question.insert(question.end(), {request.input, pip.directory});
    for (const auto& [name, value] : request.environment.variables()) {
        if (name.starts_with("PYTHON") || name.starts_with("PIP_") || name.ends_with("HOME")) {
            question.insert(question.end(), {name, value});
        }
    }
    static std::map<Strings, bool> answers;
    const auto [answer, is_new] = answers.try_emplace(question);
    if (is_new && !pip.wrapped) {
        const Result<ProcessOutcome> outcome = run_process(request, deadline);
        const auto records = outcome ? read_records(outcome->output) : std::nullopt;
        answer->second = records && !records->empty() && records->back().is("satisfied");
    }
    return answer->second;
}

}  // namespace torch_env::program
