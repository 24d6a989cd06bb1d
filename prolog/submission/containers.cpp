#include "submission/containers.hpp"

#include "submission/not_judged.hpp"

namespace torch_env::submission {

const nested::InImage& ContainerEvaluator::enter(const Job& command) {
    const auto [entered, is_new] = entered_.try_emplace(&command);
    if (is_new) {
        Job here = command.on(here_.session->here);
        here.request.confirm = here_.request.confirm;
        entered->second = nested::evaluate_in_image(here);
    }
    return entered->second;
}

Findings ContainerEvaluator::evaluate(const Job& command, const Job& job, const SharedFiles& shared,
                                      Findings outside) {
    if (!nested::enters_image(command.program)) {
        return {{}, {to_be_told("python", command.line.place, command.program.reason, "")}};
    }
    Findings found{std::move(outside.found)};
    std::erase_if(found.found, [&command](const Finding& finding) {
        const std::string& file = finding.cause.file;
        return !check_of(finding).is_of_container || (!file.empty() && command.line.changes.touches(file));
    });
    Strings places;
    for (const Finding& finding : found.found) {
        places.push_back(finding.cause.file);
    }
    std::erase(places, "");
    if (!found.has_grave() && shared.has_same_architecture()) {
        const nested::InImage& inside = enter(command);
        found.add(inside.findings);
        places = inside.places;
    } else if (!found.has_grave()) {
        found.not_checked.push_back({"python", "the image is for another architecture than this host's"});
    }

    std::string doubt = shared.doubt_about_reading(command, job.reading.value_or(batch::Reading{}));
    doubt = doubt.empty() ? shared.doubt_about_places(places) : doubt;
    Findings kept{{}, gaps_of(command, found.not_checked)};
    for (Finding& finding : found.found) {
        if (doubt.empty()) {
            kept.add(std::move(finding));
        } else {
            kept.not_checked.push_back(unconfirmed(finding, command, doubt));
        }
    }
    return kept;
}

}  // namespace torch_env::submission
