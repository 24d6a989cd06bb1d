// Whether CANN is there and whole, and its operator compiler can run in the job's Python.
#include "devices/ascend/ascend.hpp"
#include "program/install.hpp"

namespace torch_env::devices {

const Check ascend_toolkit({
    .id = "ascend.toolkit",
    .needs = Needs::toolkit,
    .text = R"(
The profile found no CANN, or ASCEND_HOME_PATH or ASCEND_OPP_PATH names no folder, or the toolkit lacks a part that torch_npu looks for as it is imported.

Remove your own assignment, and let the profile set both variables. If the toolkit is incomplete, tell the administrators.)",
});

const Check ascend_compiler_packages({
    .id = "ascend.compiler-packages",
    .needs = Needs::toolkit,
    .text = R"(
CANN's operator compiler, `tbe`, runs inside the job's own Python, and something that it needs is not there. The import works, and the first operation that must be compiled fails with error 500001.

Install the packages that the report names. If `tbe` itself is missing, something replaced PYTHONPATH: add to that variable instead.)",
});

const Check ascend_numpy({
    .id = "ascend.numpy",
    .needs = Needs::toolkit,
    .text = R"(
NumPy 2 is installed, and the operator compiler of this CANN uses names that NumPy 2 removed. The first operation that must be compiled fails with error 500001.

Install `numpy<2`.)",
});

namespace {

// With a known program, the library checks say what is missing. A script may bring a toolkit of its own.
Findings check_cann_found(const AscendFacts& facts) {
    Findings findings;
    if (!facts.has_toolkit && facts.cann.home.empty() &&
        facts.device.program.kind == program::Kind::unknown) {
        findings.add(
            {ascend_toolkit,
             Basis::suspicion,
             fmt::format("no module or set_env.sh provides CANN {}, and torch_npu cannot load without one",
                         facts.platform.release),
             {},
             {{"torch-env list", false, "choose a CANN that the site has, or source your own set_env.sh"}}});
    }
    return findings;
}
const Inspection of_profile(ascend_toolkit, check_cann_found);

void check_folders(const AscendPackages& packages, Findings& findings) {
    const Cann& cann = packages.cann;
    const Environment& environment = packages.environment;
    if (const std::string& variable = cann.broken_variable; !variable.empty()) {
        const bool home_is_sound = variable != "ASCEND_HOME_PATH";
        findings.add(
            {ascend_toolkit,
             Basis::policy,
             fmt::format("torch_npu stops unless {} names a folder that exists", variable),
             {{"variable", environment.has(variable)
                               ? fmt::format("{}={}", variable, shell_quote(environment.get(variable)))
                               : variable + " is not set"}},
             {home_is_sound ? Fix{fmt::format("export {}={}", variable, shell_quote(cann.home + "/opp"))}
                            : Fix{"unset ASCEND_HOME_PATH", false, "the profile then sets it"}}});
    } else if (!cann.missing_parts.empty()) {
        findings.add({ascend_toolkit,
                      packages.needs_missing_part ? Basis::policy : Basis::suspicion,
                      fmt::format("torch_npu looks for CANN's {}, which this toolkit lacks",
                                  join(cann.missing_parts, " and ")),
                      {{"toolkit", cann.home}},
                      {{"torch-env list", false, "choose a whole toolkit"}}});
    }
}

void check_compiler(const AscendPackages& packages, Findings& findings) {
    const Cann& cann = packages.cann;
    if (!packages.finds_compiler) {
        findings.add({ascend_compiler_packages,
                      Basis::suspicion,
                      "CANN's operator compiler, tbe, is not on the path of the job's Python",
                      {},
                      {{fmt::format("export PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{}",
                                    shell_quote(cann.home + "/python/site-packages")),
                        false, "add to this variable, and never replace it"}}});
        return;
    }
    const program::Distribution* numpy = packages.interpreter.distribution("numpy");
    const Version release = Version::of(cann.version);
    // An older torch needs NumPy 1 itself, and package.numpy says so.
    if (numpy != nullptr && Version::of(numpy->version).part(0) >= 2 &&
        packages.torch.release() >= Version{{2, 3}} && !release.parts.empty() &&
        release.series() <= packages.tables.last_without_numpy2) {
        findings.add({ascend_numpy,
                      Basis::suspicion,
                      fmt::format("the operator compiler of CANN {} needs NumPy 1, not {}", cann.version,
                                  numpy->version),
                      {},
                      {{program::install_command(packages.interpreter, {{"numpy<2"}})}}});
    }
    Strings missing = packages.tables.compiler_packages;
    std::erase_if(
        missing, [&](const std::string& name) { return packages.interpreter.distribution(name) != nullptr; });
    if (!missing.empty()) {
        findings.add({ascend_compiler_packages,
                      Basis::suspicion,
                      fmt::format("CANN's operator compiler runs in the job's Python, which lacks {}",
                                  join(missing, ", ")),
                      {},
                      {{program::install_command(packages.interpreter, {missing})}}});
    }
}

Findings check_toolkit(const AscendPackages& packages) {
    Findings findings;
    if (packages.torch_npu) {
        check_folders(packages, findings);
        if (packages.cann.has_python_compiler) {
            check_compiler(packages, findings);
        }
    }
    return findings;
}
const Inspection of_toolkit(ascend_toolkit, check_toolkit);

}  // namespace
}  // namespace torch_env::devices
