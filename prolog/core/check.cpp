#include "core/check.hpp"

namespace torch_env {
namespace {

const Check* last_declared = nullptr;

// A module that did not load is the cause of whatever library is then missing.
bool is_for_want_of_module(const Finding& own, const Finding& other) {
    return check_of(own).needs == Needs::libraries && check_of(other).needs == Needs::profile &&
           other.is_grave();
}

}  // namespace

bool can_be_judged_before_queue(Needs needs) {
    return needs >= Needs::command && needs <= Needs::driver;
}

Check::Check(const Declaration& declaration) noexcept : Declaration(declaration), earlier(last_declared) {
    last_declared = this;
}

const std::vector<const Check*>& all_checks() {
    static const std::vector<const Check*> sorted = [] {
        std::vector<const Check*> checks;
        for (const Check* check = last_declared; check != nullptr; check = check->earlier) {
            checks.push_back(check);
        }
        std::ranges::sort(checks, {}, &Check::id);
        return checks;
    }();
    return sorted;
}

const Declaration& check_of(const Finding& finding) {
    static const Declaration of_no_group;
    const Declaration* nearest = &of_no_group;
    for (const Check* check = last_declared; check != nullptr; check = check->earlier) {
        if (check->id == finding.id) {
            return *check;
        }
        nearest = check->stands_for_rules && group_of(check->id) == group_of(finding.id) ? check : nearest;
    }
    return *nearest;
}

const std::vector<Group>& all_groups() {
    static const std::vector<Group> groups = {
        {"site", "The site's configuration"},
        {"profile", "Profiles"},
        {"module", "Modules",
         "Only `module.load-failed` can stop a job. The others are notes, and share the one line that a "
         "healthy job prints."},
        {"build", "Building against PyTorch", "These checks run only with `--build`."},
        {"wheelhouse", "The site's wheels"},
        {"batch", "The job's options and its shell script",
         "Mistakes that end a job before Python starts. The script is read, never run."},
        {"container", "Containers"},
        {"python", "The interpreter",
         "The job's own Python is started once, with the job's variables, and asked about itself. Your own "
         "start-up code is not run, nor is a `python` that is a script of yours."},
        {"script", "The script",
         "The script and your own modules that it imports are read, never run. A fault refuses the job only "
         "if it is certain: the statement is unconditional, and nothing before it could have changed the "
         "outcome."},
        {"package", "Single packages",
         "These checks come from the packages' own metadata, and from rules that a site can extend."},
        {"torch", "PyTorch and packages compiled against it",
         "These checks read the installed PyTorch: what it was built for, and whether it is complete."},
        {"library", "Shared libraries",
         "A model of the dynamic loader works out which files the job would load. A failure that it predicts "
         "is tried with the job's own interpreter before the job is refused."},
        {"local", "The site's own checks"},
        {"device", "Devices",
         "Whether the task can use an accelerator of its profile's kind. A job that asks for none, with "
         "`--gres=none` or a count of 0, is not checked. Neither is a program whose visibility variable, "
         "such as CUDA_VISIBLE_DEVICES, is `-1` or empty."},
        {"driver", "Drivers",
         "Whether the node's driver and GPU can serve this PyTorch. The checks read files, and a failure "
         "that "
         "they predict is put to the vendor's runtime before the job is refused. "
         "A shell script can still change its search path, so for one the findings about "
         "libraries are warnings."},
        {"ascend", "Ascend",
         "Whether torch, torch_npu, CANN, the NPU driver and its firmware belong together."},
        {"binding", "Cores and threads", "These are warnings: the job runs, but may be slow."},
        {"dist", "Distributed jobs",
         "Whether the program's processes fit the allocation, and can find each other. The launcher's "
         "options "
         "and your code are read, never run. Only numbers that are spelt out can refuse a job."},
        {"setting", "Variables, limits and caches",
         "What a job inherits or sets, and what a library needs on the node at its first use."},
        {"waste", "Idle and doubled resources",
         "These are warnings: the job runs, but wastes what it holds."},
        {"node", "The node's health",
         "These come from `torch-env node --check`, and are for administrators. With the `node-health` "
         "script as Prolog or HealthCheckProgram, an error among them drains the node. Once it is mended, "
         "run `scontrol update NodeName=NODE State=RESUME`."},
    };
    return groups;
}

std::string_view group_of(std::string_view id) {
    return id.substr(0, id.find('.'));
}

bool is_reported_before(const Check& one, const Check& other) {
    const auto place = [](const Check& check) {
        return std::pair(std::ranges::find(all_groups(), group_of(check.id), &Group::name), check.id);
    };
    return place(one) < place(other);
}

void drop_explained(Findings& findings, const Findings& earlier) {
    Findings all = earlier;
    all.add(findings);
    std::erase_if(findings.found, [&all](const Finding& own) {
        const auto explained_by = check_of(own).explained_by;
        return std::ranges::any_of(all.found, [&](const Finding& other) {
            return is_for_want_of_module(own, other) || (explained_by != nullptr && explained_by(own, other));
        });
    });
}

}  // namespace torch_env
