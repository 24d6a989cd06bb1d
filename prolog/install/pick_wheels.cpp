#include "install/pick_wheels.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "core/files.hpp"
#include "install/target_nodes.hpp"
#include "install/wheelhouse.hpp"
#include "job/setup.hpp"
#include "node/vendor.hpp"
#include "wheels/archive.hpp"

namespace torch_env::install {
namespace {

const Check wheelhouse_damaged({
    .id = "wheelhouse.damaged",
    .needs = Needs::tools,
    .text = R"(
A picked file is empty, unreadable or not a whole zip archive, so pip will reject it. A copy was probably
interrupted. Pick another release with `--torch`, and tell the administrators.)",
});

const Check wheelhouse_other_machine({
    .id = "wheelhouse.other-machine",
    .needs = Needs::tools,
    .text = R"(
The wheels were picked for the compute nodes, and your Python is for the login node's other architecture. Create
the environment in a job on a compute node, and run the pip command there.)",
});

const Check wheelhouse_partition({
    .id = "wheelhouse.partition",
    .needs = Needs::tools,
    .text = R"(
The site has no facts of the partition's nodes, or Slurm did not say which they are. The wheels were picked for the
nodes that have facts, or else for this machine, and may not suit the others. Run `torch-env wheels` in a job on that
partition, or name its architecture with `--machine`. The administrators gather facts with `torch-env node --collect`.)",
});

struct Python {
    program::Interpreter interpreter;
    std::string machine;  // empty if it is only a release, or a script
};

// For a Python that is not here, or cannot run here. Nothing is known to be installed but pip.
program::Interpreter by_release(const std::string& executable, const Version& release) {
    return {.executable = executable,
            .version = release,
            .kind = program::EnvironmentKind::venv,
            .distributions = {{"pip"}}};
}

Result<Python> find_python(const Job& job, const profile::Profile& profile, const WheelQuestion& question) {
    const std::string& named = question.python;
    const Request& request = job.request;
    if (const auto release = Version::parse(named);
        release && release->parts.size() > 1 && !contains(named, "/")) {
        return Python{by_release("python" + release->series().str(), *release)};
    }
    // Only modules that the site has named can bring a Python.
    const Environment environment = profile.modules ? question.with_modules() : job.incoming;
    const program::Program program =
        named.empty() ? program::python_on_path(environment, request.directory)
                      : program::identify({named, "--version"}, environment, request.directory);
    if (program.kind != program::Kind::python) {
        return failure(ErrorKind::missing,
                       "{}; activate your environment, or name a release as in --python 3.10",
                       program.reason);
    }
    const program::Interpreter asked = program::ask_interpreter(program, environment, request.deadline);
    const std::string binary = job.system().real(asked.executable);
    const int machine = job.system().file(binary).machine;
    Python python{asked, machine == 0 ? "" : loader::machine_name(machine)};
    if (asked.failure) {
        const auto release = Version::parse(replace_all(file_name(binary), "python", ""));
        if (!release || release->parts.size() < 2) {
            return failure(ErrorKind::other,
                           "cannot ask {} for its version ({}); name it as in --python 3.10",
                           asked.executable, asked.failure->detail);
        }
        python.interpreter = by_release(asked.executable, *release);
    }
    return python;
}

// A wheel has to load on every kind of node of its architecture, and to drive the GPUs of at least one.
void describe_nodes(const Job& job, const TargetNodes& nodes, wheels::Wanted& wanted) {
    std::optional<Version> glibc;
    for (const TargetNode& kind : nodes.kinds) {
        if (kind.machine == wanted.machine) {
            glibc = std::min(glibc.value_or(kind.glibc), kind.glibc);
            wanted.driver =
                Version::parse(kind.driver) > Version::parse(wanted.driver) ? kind.driver : wanted.driver;
        }
    }
    wanted.glibc = glibc.value_or(nodes.kinds.front().glibc);
    wanted.oldest_driver =
        node::vendor_of(wanted.platform.stack).oldest_driver(job.lua(), wanted.platform.version());
}

void judge_selection(WheelAnswer& answer, const Python& python) {
    if (answer.selection.picked.empty()) {
        return answer.findings.add(no_wheel_fits(answer.house, answer.target));
    }
    for (const wheels::Wheel* wheel : answer.selection.picked) {
        const std::string path = answer.house.path_of(*wheel);
        if (const auto stack = wheels::stack_in_archive(path); !stack) {
            answer.findings.add({wheelhouse_damaged, Basis::suspicion, path + ' ' + stack.error().message});
        }
    }
    const bool is_foreign = !python.machine.empty() && python.machine != answer.wanted.machine;
    if (is_foreign) {
        answer.findings.add(
            {wheelhouse_other_machine,
             Basis::suspicion,
             fmt::format("this Python is for {}, so it cannot install wheels for {}", python.machine,
                         answer.wanted.machine),
             {{"interpreter", python.interpreter.executable}},
             {{"srun --pty bash", false, "and create the environment there, on a compute node"}}});
    }
    answer.command =
        install_picked(answer.house, answer.selection,
                       is_foreign ? by_release("python", answer.wanted.python) : python.interpreter)
            .command;
}

WheelAnswer stopped_by(const Finding& finding) {
    return {.findings = {{finding}}};
}

}  // namespace

Result<WheelAnswer> pick_wheels(const Job& job, const WheelQuestion& question) {
    const auto profile = job.find_profile(job.request.profile.value_or(""));
    if (!profile) {
        return stopped_by(profile.error());
    }
    if (question.path.empty() && profile->wheelhouse.empty()) {
        return failure(
            ErrorKind::missing,
            "the profile {} has no wheelhouse; name a folder, as in: torch-env wheels --env {} DIR",
            profile->name, profile->name);
    }
    const std::string path =
        question.path.empty() ? profile->wheelhouse : join_path(job.request.directory, question.path);
    Result<wheels::Wheelhouse> house = wheels::Wheelhouse::read(path);
    const auto pairs = wheels::Pairs::read(job.lua());
    if (!house || !pairs) {
        return stopped_by(house ? site_mistake(pairs.error().message)
                                : unreadable_wheelhouse(path, house.error()));
    }
    const Result<Python> python = find_python(job, *profile, question);
    if (!python) {
        return failure(python.error());
    }

    WheelAnswer answer{.house = std::move(*house)};
    wheels::Wanted& wanted = answer.wanted;
    wanted = {.platform = profile->platform, .machine = question.machine, .torch = question.torch};
    describe_python(python->interpreter, wanted);
    const Result<TargetNodes> nodes = target_nodes(job, profile->platform.stack);
    if (!nodes) {
        return failure(nodes.error());
    }
    if (!nodes->doubt.empty()) {
        answer.findings.add(
            {wheelhouse_partition,
             Basis::suspicion,
             nodes->doubt,
             {},
             {{"srun --partition=NAME torch-env wheels ...", false, "picks on one of those nodes"}}});
    }
    if (wanted.machine.empty()) {
        const std::string own = python->machine.empty() ? job.machine_name() : python->machine;
        const bool is_theirs = std::ranges::count(nodes->kinds, own, &TargetNode::machine) > 0;
        wanted.machine = is_theirs ? own : nodes->kinds.front().machine;
    }
    describe_nodes(job, *nodes, wanted);
    answer.target = fmt::format("{}, Python {}, {} and glibc {} ({})", profile->name, wanted.python.str(),
                                wanted.machine, wanted.glibc.str(), nodes->origin);
    answer.selection = answer.house.select(wanted, *pairs);
    judge_selection(answer, *python);
    return answer;
}

}  // namespace torch_env::install
