#include "devices/confirm.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "devices/hooks.hpp"
#include "loader/search.hpp"
#include "torch/import_model.hpp"

namespace torch_env::devices {

const Check driver_overruled({
    .id = "driver.overruled",
    .needs = Needs::driver,
    .text = R"(
The node's files would have refused the job, but the vendor's own runtime, which was then asked, can use a device. So the job runs.

Nothing needs doing. It means that torch-env misreads this node, and the output of `torch-env node --json` is worth a bug report.)",
});

const Check driver_unresponsive({
    .id = "driver.unresponsive",
    .needs = Needs::devices,
    .text = R"(
The vendor's runtime was asked to confirm another finding, and it crashed or gave no answer in time. The other finding stands, on the files alone.

A sound driver does neither, whatever is wrong with a job. Exclude the node and tell the administrators; torch-env does not drain it. If the library is not the system's, first try without it.)",
});

namespace {

bool rests_on_hardware(const Finding& finding) {
    const Needs needs = check_of(finding).needs;
    return needs == Needs::request || needs == Needs::driver || needs == Needs::devices ||
           needs == Needs::device_variables;
}

// The file that the program would load; empty if there is none.
std::string find_runtime(const DeviceFacts& facts, const TaskSurvey& survey) {
    const Job& job = survey.job;
    const std::string name(facts.vendor().hooks->runtime_library);
    if (name.empty()) {
        return "";
    }
    if (name == facts.vendor().driver_library) {
        return find_driver_library(survey.stack(), name, survey.source, facts.environment, job.system())
            .value_or(DriverLibrary{})
            .path;
    }
    // A wheel may bring its own.
    if (const auto torch =
            survey.torch ? torch::installation_of(job.program, *job.own_interpreter()) : failure(Error{})) {
        const torch::ImportModel model = torch::survey_import(job.system(), *torch, facts.environment);
        if (const loader::Object* const own = model.library(name)) {
            return own->path;
        }
    }
    const auto found = loader::find_libraries(job.system(), facts.environment, name);
    return found.empty() ? "" : found.front().path;
}

// A script's commands and a node's tasks ask once, as far as they have the same devices and libraries.
std::optional<RuntimeAnswer> ask_once(const std::string& library, const DeviceFacts& facts,
                                      const TaskSurvey& survey) {
    const std::string question = join({library, facts.environment.get("LD_LIBRARY_PATH"),
                                       facts.environment.get("LD_PRELOAD"), devices_of(facts)},
                                      "\n");
    static std::map<std::string, std::optional<RuntimeAnswer>> answers;
    if (!answers.contains(question)) {
        answers[question] = runtime_from(survey.share_answer(question, [&] {
            const Deadline& deadline = survey.job.request.deadline;
            return runtime_json(ask_runtime(survey.stack(), library, facts.environment,
                                            deadline.share(0.5).capped(runtime_limit)));
        }));
    }
    return answers[question];
}

Finding unresponsive(const std::string& library, const RuntimeAnswer& answer, const DeviceFacts& facts) {
    return {driver_unresponsive,
            Basis::suspicion,
            fmt::format("the runtime of this node's {}s broke down: {}", facts.vendor().noun, answer.error),
            {{"library", library}},
            {avoid_node(facts.task)},
            Culprit::node};
}

bool has_finding(const Findings& findings, const std::string& id) {
    return std::ranges::count(findings.found, id, &Finding::id) > 0;
}

// Before the queue there is no runtime to ask, only what it said when the node's facts were gathered.
void heed_stored_answer(Findings& findings, const node::Inventory& inventory) {
    for (Finding& finding : findings.found) {
        if (!inventory.runtime_agrees.value_or(true) && finding.is_grave() && rests_on_hardware(finding)) {
            finding.cast_doubt("on these nodes the vendor's runtime did not agree with the driver's files");
        }
    }
}

}  // namespace

Findings judge_and_confirm(DeviceFacts facts, const TaskSurvey& survey, const Findings& earlier,
                           const std::function<Findings(const DeviceFacts&)>& judge) {
    const Job& job = survey.job;
    Findings findings = judge(facts);
    if (job.machine->kind != nullptr) {
        heed_stored_answer(findings, facts.inventory);
        return findings;
    }
    const auto refuses = [policy = job.policy()](const Finding& finding) {
        return rests_on_hardware(finding) && would_refuse(finding, policy);
    };
    // With --sysroot or --topology, the files are another node's.
    if (!job.request.confirm || !job.request.source.is_this_machine() ||
        std::ranges::none_of(findings.found, refuses)) {
        return findings;
    }
    const std::string library = find_runtime(facts, survey);
    const auto answer = library.empty() ? std::nullopt : ask_once(library, facts, survey);
    if (!answer) {
        return findings;
    }
    Strings overruled;
    if (answer->works()) {
        facts.runtime = &*answer;
        for (const Finding& predicted : std::exchange(findings, judge(facts)).found) {
            if (refuses(predicted) && std::ranges::none_of(findings.found, [&](const Finding& finding) {
                    return finding.id == predicted.id && refuses(finding);
                })) {
                overruled.push_back(predicted.id);
            }
        }
    }
    for (Finding& finding : findings.found) {
        if (refuses(finding)) {
            finding.evidence.push_back({"runtime_says", answer->text()});
        }
    }
    if (!overruled.empty() && !has_finding(earlier, driver_overruled)) {
        findings.add({driver_overruled,
                      Basis::note,
                      fmt::format("the node's files suggest {}, but {} says that {}",
                                  join(overruled, " and "), file_name(library), answer->text()),
                      {{"library", library}}});
    }
    if (answer->broke_down && !has_finding(earlier, driver_unresponsive)) {
        findings.add(unresponsive(library, *answer, facts));
    }
    return findings;
}

}  // namespace torch_env::devices
