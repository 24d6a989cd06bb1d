#include "admin/bug_report.hpp"

#include <nlohmann/json.hpp>

#include "admin/own_kind.hpp"
#include "core/files.hpp"
#include "devices/whole_node.hpp"
#include "facts/description.hpp"
#include "report/discreet.hpp"
#include "report/json.hpp"
#include "slurm/controller.hpp"
#include "slurm/plugstack.hpp"

namespace torch_env::admin {
namespace {

// Of any other variable, only the name is told.
bool is_told(std::string_view name) {
    return name.ends_with("_VISIBLE_DEVICES") || name.ends_with("_SOCKET_IFNAME") ||
           is_one_of(
               name,
               "PATH LD_LIBRARY_PATH LD_PRELOAD PYTHONPATH PYTHONHOME PYTHONNOUSERSITE MODULEPATH "
               "LOADEDMODULES "
               "LMOD_VERSION VIRTUAL_ENV CONDA_PREFIX CUDA_HOME ROCM_PATH ASCEND_HOME_PATH OMP_NUM_THREADS "
               "TMPDIR "
               "SLURM_JOB_PARTITION SLURM_JOB_NUM_NODES SLURM_NTASKS SLURM_CPUS_PER_TASK SLURM_GPUS_ON_NODE");
}

Json pythons_of(const Job& job) {
    Json pythons = Json::object();
    for (const Job& command : job.commands.empty() ? std::vector{job} : job.commands) {
        if (const program::Interpreter* const python = command.own_interpreter()) {
            Json packages = Json::object();
            for (const program::Distribution& distribution : python->distributions) {
                packages.emplace(distribution.name, distribution.version);
            }
            pythons[command.program.interpreter] = {
                {"version", python->version.str()}, {"path", python->path}, {"packages", packages}};
        }
    }
    return pythons;
}

Json node_of(const Job& job) {
    const node::Source& source = job.machine->source;
    const auto topology = node::load_topology(source);
    if (!topology || !job.site()) {
        return topology ? job.site().error().message : topology.error().message;
    }
    node::Accelerators accelerators = node::find_accelerators(*topology, source);
    if (const Result<void> learned = devices::learn_drivers(accelerators, job); !learned) {
        return learned.error().message;
    }
    Json document = facts::node_json(job.request.task.node, *topology, accelerators);
    document.update(own_facts(job, accelerators, false));
    return document;
}

}  // namespace

Json bug_report(const pipeline::Outcome& outcome, const std::string& version) {
    const Job& job = outcome.job;
    const Request& request = job.request;
    Json variables = Json::object();
    for (const auto& [name, value] : request.environment.variables()) {
        variables[name] = is_told(name) ? Json(value) : Json();
    }
    Json reasons = Json::array();
    for (const profile::Reason& reason : job.reasons) {
        reasons.push_back({{"module", reason.module}, {"taken", reason.taken}, {"why", reason.why}});
    }
    const Result<std::string> slurm =
        slurm::Controller(request.environment, Deadline::in(std::chrono::seconds(10)))
            .ask({"sinfo", "--version"});
    Json document = report::verdict_json(outcome.verdict);
    document.update({{"torch_env", version},
                     {"slurm", slurm ? trim(*slurm) : slurm.error().message},
                     {"plugin_arguments", slurm::line_of_plugin(request.environment).arguments},
                     {"program", job.program.name},
                     {"profile", job.profile ? Json(job.profile->name) : Json()},
                     {"modules", job.modules},
                     {"reasons", reasons},
                     {"pythons", pythons_of(job)},
                     {"variables", variables}});
    // A finding may quote what Python or a module said, and they may have quoted anything.
    std::vector environments{request.environment, job.environment};
    std::ranges::transform(job.commands, std::back_inserter(environments), &Job::environment);
    const report::Discreet discreet(std::move(environments), join(request.command, " "));
    document = discreet.document(std::move(document));
    // The node's facts come from the system's files alone, and must stay as they are to be replayed.
    const Json node = node_of(job);
    document["node"] = node.is_string() ? discreet.document(node) : node;
    return document;
}

Result<SavedNode> read_saved_node(const std::string& file) try {
    const Result<std::string> text = read_file(file);
    if (!text) {
        return failure(text.error());
    }
    const Json document = parse_json(*text);
    const Json& node = document.contains("kind") ? document : document.at("node");
    if (node.at("facts_format") != facts::format) {
        return failure(ErrorKind::invalid, "{} was written by another release of torch-env", file);
    }
    return SavedNode{node.value("node", file),
                     facts::kind_from(node.at("kind"), std::make_shared<const loader::Remote>(
                                                           facts::system_from(node.at("system"))))};
} catch (const std::exception&) {
    return failure(ErrorKind::invalid,
                   "{} does not describe a node, as `torch-env report` and `node --json` do", file);
}

pipeline::Outcome replay_on(const SavedNode& node, Session& session, Request request) {
    request.task = {
        .node = node.name, .partition = request.task.partition, .gpus_on_node = 1, .job_has_gpus = true};
    request.confirm = false;  // a trial would tell of this machine
    Job job = pipeline::prepare(session, session.machine_like(node.kind, node.name), std::move(request));
    Findings findings = pipeline::evaluate(job);
    findings.add(pipeline::evaluate_hardware(job, findings));
    Verdict verdict = decide(findings, job.policy());
    return {std::move(job), {}, std::move(findings), std::move(verdict)};
}

}  // namespace torch_env::admin
