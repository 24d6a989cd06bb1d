#include "submission/without_facts.hpp"

#include "core/files.hpp"
#include "job/task_prolog.hpp"
#include "slurm/candidates.hpp"
#include "slurm/controller.hpp"
#include "submission/before_queue.hpp"
#include "submission/on_kinds.hpp"

namespace torch_env::submission {
namespace {

// Whoever submits from a folder, or with an environment active, counts on the nodes having it.
Strings folders_counted_on(const Request& request) {
    Strings folders;
    for (const char* name : {"HOME", "SLURM_SUBMIT_DIR", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
        const std::string folder = request.environment.get(name);
        if (const std::string real = real_path(folder).value_or("/");
            folder.starts_with('/') && real != "/") {
            folders.insert(folders.end(), {folder, real});
        }
    }
    return folders;
}

void allow_for_site_prolog(Findings& findings, const Job& here, const Submitted& submitted,
                           const facts::Kind& kind) {
    // The controller is asked, since a host of a configless cluster has no slurm.conf.
    const auto settings = slurm::Controller(here.request.environment, here.request.deadline).settings();
    std::optional<TaskProlog> prolog;
    if (settings) {
        const std::string path = slurm::option_of(*settings, "TaskProlog");
        prolog = {path, path.empty() || SharedFiles(here, kind).shares(path)};
    }
    allow_for_task_prologs(findings, here.request, prolog, submitted.script ? submitted.script->text : "");
}

}  // namespace

Findings evaluate_without_facts(const Job& here, const Submitted& submitted) {
    if (submitted.options.contains("clusters") || submitted.options.contains("hetjob")) {
        return evaluate_before_queue(here, submitted);
    }
    const facts::Kind kind{
        .os = facts::own_os(),
        .system = std::make_shared<const loader::Remote>(loader::describe_system(here.system())),
        .mounts = facts::network_mounts(facts::own_mounts()),
        .presumed_shared = folders_counted_on(here.request)};
    Findings findings =
        KindEvaluator(here, submitted).evaluate({kind, here.request.task.partition, "", true});
    if (findings.has_grave()) {
        allow_for_site_prolog(findings, here, submitted, kind);
    }
    if (const std::string why = why_it_waits(submitted.options); !why.empty()) {
        for (Finding& finding : findings.found) {
            finding.cast_doubt(why);
        }
    }
    findings.not_checked.push_back(
        {"nodes", "there are no facts of their devices, drivers and system libraries"});
    return findings;
}

}  // namespace torch_env::submission
