#include "install/wheelhouse.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "program/install.hpp"
#include "torch/installation.hpp"
#include "wheels/pins.hpp"
#include "wheels/pip_settings.hpp"

namespace torch_env::install {
namespace {

const Check wheelhouse_pinned({
    .id = "wheelhouse.pinned",
    .needs = Needs::tools,
    .text = R"(
The profile has a wheelhouse, so pip and uv were given a constraints file that holds torch, torchvision, torchaudio
and torch_npu to the site's builds. Your own index, links and constraints still apply. If pip reports a conflict
with one of these constraints, your requirements ask for a release that the site does not have. If the constraint is
`torch==0+no.site.wheel.for.this.python`, it has none for your Python.

Run `torch-env wheels --env NAME` to see what there is. Skip this id to leave pip alone.)",
});

const Check wheelhouse_not_pinned({
    .id = "wheelhouse.not-pinned",
    .needs = Needs::tools,
    .text = R"(
The constraints file could be saved neither in `~/.cache/torch-env` nor in `/tmp`, so pip may take a CPU-only torch
from PyPI. Make room in one of them, or install with the command that `torch-env wheels` prints.)",
});

const Check wheelhouse_unreadable({
    .id = "wheelhouse.unreadable",
    .needs = Needs::tools,
    .text = R"(
The folder does not exist here, or you may not list it. A job still runs, but pip is not held to the site's torch.
If the path is the profile's, tell the administrators.)",
});

const Check wheelhouse_empty({
    .id = "wheelhouse.empty",
    .needs = Needs::tools,
    .text = R"(
The folder has no wheel of torch. Subfolders are not searched, because pip does not search them either. Name the
folder that holds the `.whl` files.)",
});

const Check wheelhouse_no_fit({
    .id = "wheelhouse.no-fit",
    .needs = Needs::tools,
    .text = R"(
The folder has wheels of torch, but none for this profile, Python and kind of node together. `torch-env wheels`
gives the reason for each. Most often the site has built for one Python release: create your environment with that
one.)",
});

Finding pip_is_not_pinned(const std::string& folder, const Error& error) {
    return {wheelhouse_not_pinned,
            Basis::suspicion,
            "pip may install a torch that is not the site's: its constraints could not be set up",
            {{"wheelhouse", folder}, {"error", error.message}}};
}

wheels::Wanted wanted_here(const Job& job, const Platform& platform) {
    return {.platform = platform, .machine = job.machine_name(), .glibc = job.system().host().glibc};
}

// A system Python that is only a hint says nothing of the environment that a script will use.
std::optional<wheels::Installed> installed_torch(const Job& job, const wheels::Wanted& wanted) {
    const auto& python = job.interpreter;
    if (!python || !python->torch || python->distribution("torch") == nullptr ||
        (job.own_interpreter() == nullptr && python->kind == program::EnvironmentKind::system)) {
        return std::nullopt;
    }
    const auto build = torch::build_of(&*python);
    const bool suits = build && (build->platform.stack == wanted.platform.torch_stack() ||
                                 wanted.platform.stack == Stack::cpu);
    return wheels::Installed{python->version.series(), python->distribution("torch")->version, suits};
}

// The wheelhouse is for the profile's CUDA, so it helps with an old driver only where torch is for a later
// one.
bool is_for_later_cuda(const program::Interpreter& python, const Platform& profile) {
    const auto build = torch::build_of(&python);
    return build && build->platform.version().part(0) > profile.version().part(0);
}

// A job that installs nothing need not hear of the wheelhouse's troubles.
void mention_trouble(Job& job, Finding finding) {
    const program::Interpreter* python = job.own_interpreter();
    finding.basis = python != nullptr && !python->script.manages_packages ? Basis::advice : Basis::suspicion;
    job.findings.add(std::move(finding));
}

}  // namespace

Finding unreadable_wheelhouse(const std::string& path, const Error& error) {
    return {wheelhouse_unreadable,
            Basis::proof,
            fmt::format("the wheelhouse {}{}", path,
                        error.kind == ErrorKind::missing ? " does not exist" : " cannot be read"),
            {{"error", error.message}}};
}

Finding no_wheel_fits(const wheels::Wheelhouse& house, const std::string& target) {
    const auto& wheels = house.wheels();
    if (std::ranges::find(wheels, "torch", &wheels::Wheel::package) != wheels.end()) {
        return {wheelhouse_no_fit, Basis::proof,
                fmt::format("no torch in {} fits {}", house.folder(), target)};
    }
    const bool is_empty = wheels.empty() && house.strangers().empty();
    return {wheelhouse_empty, Basis::proof,
            fmt::format("the wheelhouse {}{}", house.folder(),
                        is_empty ? " is empty" : " has no wheel of torch")};
}

void describe_python(const program::Interpreter& python, wheels::Wanted& wanted) {
    wanted.python = python.version.series();
    wanted.free_threaded =
        !python.extension_suffixes.empty() &&
        contains(python.extension_suffixes.front(), fmt::format("{}t-", python.version.part(1)));
}

Action install_picked(const wheels::Wheelhouse& house, const wheels::Selection& selection,
                      const program::Interpreter& python) {
    program::Installation installation{{"--find-links", house.folder()}};
    for (const wheels::Wheel* wheel : selection.picked) {
        installation.requirements.push_back(house.path_of(*wheel));
        // pip would keep another build that has the same version.
        const program::Distribution* installed = python.distribution(wheel->package);
        installation.reinstall |= installed != nullptr && installed->version == wheel->full_version();
    }
    return program::pip_install_command(python, installation);
}

void pin_to_wheelhouse(Job& job) {
    if (!job.profile || job.profile->wheelhouse.empty() || !job.profile->image.empty() ||
        job.program.kind == program::Kind::container || job.policy().skips_check(wheelhouse_pinned.id)) {
        return;
    }
    const std::string& folder = job.profile->wheelhouse;
    const auto house = wheels::Wheelhouse::read(folder, "torch");
    if (!house) {
        return mention_trouble(job, unreadable_wheelhouse(folder, house.error()));
    }
    const auto pairs = wheels::Pairs::read(job.lua());
    if (!pairs) {
        return mention_trouble(job, pip_is_not_pinned(folder, pairs.error()));
    }
    const wheels::Wanted wanted = wanted_here(job, job.profile->platform);
    const std::string text = wheels::constraints_text(*house, wanted, *pairs, installed_torch(job, wanted));
    if (text.empty()) {
        return mention_trouble(job,
                               no_wheel_fits(wheels::Wheelhouse::read(folder).value_or(*house),
                                             fmt::format("{} on {}", job.profile->name, wanted.machine)));
    }
    const Result<std::string> file = job.request.runs ? wheels::save_constraints(text, job.environment)
                                                      : wheels::constraints_path(text, job.environment);
    if (!file) {
        return mention_trouble(job, pip_is_not_pinned(folder, file.error()));
    }
    Environment pinned = job.environment;
    wheels::add_constraints(pinned, *file, job.interpreter ? job.interpreter->prefix : "");
    profile::amend(job.environment, pinned);
    job.findings.add({wheelhouse_pinned,
                      Basis::advice,
                      "pip and uv take torch from the site's wheelhouse",
                      {{"wheelhouse", folder}, {"constraints", *file}}});
}

void point_to_wheelhouse(const Job& job, Findings& findings) {
    const program::Interpreter* python = job.own_interpreter();
    const auto asks_for_torch = [](const Finding& finding) { return check_of(finding).another_torch_mends; };
    if (python == nullptr || !job.profile || std::ranges::none_of(findings.found, asks_for_torch)) {
        return;
    }
    // A task that did not load the modules itself knows only the profile's name.
    const auto profile = profile::find_profile(job.lua(), job.profile->name, job.request.task.partition);
    const auto house = wheels::Wheelhouse::read(profile ? profile->wheelhouse : "", "torch");
    const auto pairs = wheels::Pairs::read(job.lua());
    if (!profile || !house || !pairs) {
        return;
    }
    wheels::Wanted wanted = wanted_here(job, profile->platform);
    describe_python(*python, wanted);
    const wheels::Selection selection = house->select(wanted, *pairs);
    const Fix survey{"torch-env wheels --env " + profile->name, false,
                     "says why none of the site's wheels fits this Python"};
    for (Finding& finding : findings.found) {
        if (!asks_for_torch(finding)) {
            continue;
        }
        if (selection.picked.empty()) {
            finding.fixes.push_back(survey);
        } else if (!check_of(finding).changes_with_driver || is_for_later_cuda(*python, profile->platform)) {
            std::erase_if(finding.fixes,
                          [](const Fix& fix) { return fix.action.kind == Action::Kind::install; });
            // An environment that already has torch is the better fix.
            finding.fixes.insert(python->torch ? finding.fixes.begin() : finding.fixes.end(),
                                 {install_picked(*house, selection, *python), false, "the site's own build"});
        }
    }
}

}  // namespace torch_env::install
