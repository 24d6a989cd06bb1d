// These start the system's real Python. Packages are folders made on the spot.
#include "program/interpreter.hpp"

#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "packages/program.hpp"
#include "program/confirm.hpp"
#include "program/install.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace torch_env;
using namespace torch_env::program;
using namespace std::chrono_literals;

namespace {

struct Project {
    test::TempDir root;
    std::string site = root.make_directory("site-packages");
    Environment environment{{{"PATH", "/usr/bin:/bin"}, {"PYTHONPATH", site}}};
    std::optional<Platform> platform = Platform{Stack::cuda, "12.1"};
    Program program;
    Lua lua;

    void install(const std::string& name, const std::string& version, std::string_view code = "") const {
        root.write(fmt::format("site-packages/{}/__init__.py", name), code);
        root.write(fmt::format("site-packages/{}-{}.dist-info/METADATA", name, version), "");
        root.write(fmt::format("site-packages/{}-{}.dist-info/RECORD", name, version),
                   name + "/__init__.py,,\n");
    }
    Interpreter ask(const Strings& command, std::chrono::milliseconds time = 60s) {
        program = identify(command, environment, root.path());
        return ask_interpreter(program, environment, Deadline::in(time));
    }
    // -S keeps the machine's own packages out of it.
    Interpreter ask_script(std::string_view text) {
        return ask({"python3", "-S", root.write("job/x.py", text)});
    }
    Findings check(Interpreter interpreter) {
        const packages::ProgramFacts facts{program, &interpreter, environment, platform};
        interpreter.script = confirm_imports(program, interpreter, environment,
                                             packages::suspect_packages(facts, lua), Deadline::in(60s));
        return packages::check_program(facts, lua);
    }
    Finding only_finding(const Interpreter& interpreter) {
        const Findings findings = check(interpreter);
        REQUIRE(findings.found.size() == 1);
        return findings.found.front();
    }
};

}  // namespace

TEST_CASE("Packages are located without being imported", "[program]") {
    Project job;
    const std::string trap = "open('imported', 'w')";
    job.install("torch", "2.3.0+cu121", trap);
    job.install("flash_attn", "2.5.8", trap);
    job.install("torch_xpu", "1.0", trap);
    job.root.write("site-packages/torch_xpu-1.0.dist-info/entry_points.txt",
                   "[torch.backends]\nxpu = torch_xpu:load\n");
    job.root.write("site-packages/flash_attn-2.5.8.dist-info/RECORD",
                   "flash_attn_2_cuda.abi3.so,sha256=a/b,1\n");
    const std::string extension = job.root.write("site-packages/flash_attn/_C.so", "");
    job.root.write("job/helper.py", "import flash_attn\n" + trap);

    const Interpreter found = job.ask_script("import torch, helper\ndef later():\n    import torch_xpu\n");
    REQUIRE_FALSE(found.failure);
    CHECK(found.torch.value().folder == job.site + "/torch");
    CHECK(found.path.front() == job.root / "job");
    CHECK(found.distribution("Flash.Attn")->version == "2.5.8");
    CHECK(found.backends.at(0).folder == job.site + "/torch_xpu");
    CHECK(found.script.import_of("flash_attn")->certainty == Certainty::certain);
    CHECK(found.script.import_of("flash_attn")->extensions ==
          Strings{extension, job.site + "/flash_attn_2_cuda.abi3.so"});
    CHECK(found.script.import_of("torch_xpu")->certainty == Certainty::guarded);
    CHECK(job.check(found).found.empty());
    CHECK_FALSE(exists(job.root / "imported"));
    CHECK_FALSE(exists(job.root / "job/__pycache__"));
}

TEST_CASE("A compiled package is found behind the one that requires it", "[program]") {
    Project job;
    for (const char* name : {"torch", "timm", "torchvision"}) {
        job.install(name, "1");
    }
    job.root.write("site-packages/timm-1.dist-info/METADATA",
                   "Requires-Dist: torch\nRequires-Dist: torchvision\n");
    job.root.write("site-packages/torchvision-1.dist-info/METADATA", "Requires-Dist: torch (==2.3.0)\r\n");
    const std::string extension = job.root.write("site-packages/torchvision/_C.so", "");
    const Script script = job.ask_script("import timm\n").script;
    REQUIRE(script.import_of("torchvision") != nullptr);
    CHECK(script.import_of("torchvision")->extensions == Strings{extension});
    CHECK(script.import_of("torchvision")->modules == Strings{"timm"});
}

TEST_CASE("Start-up hooks and files named like standard modules do not derail the probe", "[program]") {
    Project job;
    job.root.write("site-packages/sitecustomize.py",
                   "import atexit\nprint('1', end='', flush=True)\natexit.register(print, 2)");
    job.root.write("site-packages/hook-1.dist-info/RECORD", "sitecustomize.py,,\n");
    for (const char* name : {"os.py", "stat.py", "posix.py", "_ast.py", "torch_env_probe.py"}) {
        job.root.write(name, "raise SystemExit(3)");
    }
    const Interpreter found = job.ask({"python3", "-c", "import nowhere"});
    REQUIRE_FALSE(found.failure);
    CHECK(found.script.problems.at(0).subject == "nowhere");
    CHECK_FALSE(exists(job.site + "/__pycache__"));
}

TEST_CASE("An interpreter that fails is told apart from one that we could not ask", "[program]") {
    Project job;
    const auto shim = [&job](const std::string& body, std::chrono::milliseconds time = 60s) {
        return job.ask({job.root.write("shims/python", "#!/bin/sh\n# pyenv\n" + body, 0755), "x.py"}, time);
    };
    CHECK(job.only_finding(shim("kill -ILL $$")).id == "python.illegal-instruction");
    CHECK(job.only_finding(shim("echo 'version 3.99 is not installed' >&2; exit 1")).basis == Basis::proof);
    CHECK(job.only_finding(shim("kill -KILL $$")).basis == Basis::suspicion);

    for (const Interpreter& silent : {shim("exec sleep 60", 50ms), shim("exit 0")}) {
        const Findings findings = job.check(silent);
        CHECK(findings.found.empty());
        CHECK_FALSE(findings.not_checked.at(0).expected);
    }
    job.root.write("enter", "#!/bin/sh\nSINGULARITY_CONTAINER=a.sif exec python3 \"$@\"\n", 0755);
    CHECK(shim("exec ./enter \"$@\"").failure.value().type == StartFailure::Type::contained);
}

TEST_CASE("Only a job that needs torch is refused for its absence", "[program]") {
    Project job;
    const Finding certain = job.only_finding(job.ask_script("import torch\nimport also_absent\n"));
    CHECK(certain.id == "python.no-torch");
    CHECK(certain.basis == Basis::proof);
    CHECK(contains(certain.fixes.at(0).action.command,
                   "torch --index-url https://download.pytorch.org/whl/cu121"));
    CHECK(job.only_finding(job.ask_script("def train():\n    import torch\n")).basis == Basis::suspicion);
    CHECK(job.only_finding(job.ask_script("import shutil\n")).basis == Basis::advice);
    CHECK(job.check(job.ask({"python3", "-S", "-m", "venv", "env"})).found.empty());
}

TEST_CASE("Confirming imports installed packages, and never the user's files", "[program]") {
    Project job;
    job.install("torch", "2.3.0", "try:\n    import optional\nexcept ImportError:\n    pass\n");
    job.root.write("job/optional.py", "open('imported', 'w')");
    const Finding finding = job.only_finding(job.ask_script("import torch, cv2, yaml\n"));
    CHECK(finding.basis == Basis::proof);
    CHECK(finding.fixes.at(0).action.command.ends_with(" opencv-python-headless PyYAML"));
    CHECK_FALSE(exists(job.root / "imported"));

    job.install("slow", "1", "import time\ntime.sleep(60)\n");
    const Interpreter slow = job.ask_script("import slow, absent\n");
    CHECK(confirm_imports(job.program, slow, job.environment, {}, Deadline::in(100ms))
              .problems.at(0)
              .certainty == Certainty::likely);
}

TEST_CASE("A trial neither starts an installed program nor joins the job's MPI ranks", "[program]") {
    Project job;
    job.install("torch", "2.3.0");
    job.install("trainer", "1", "import os\nraise Exception(os.getenv('PMIX_RANK', 'alone'))\n");
    job.root.write("site-packages/trainer/__main__.py", "");
    job.environment.set("PMIX_RANK", "0");
    const Interpreter found = job.ask({"python3", "-S", "-m", "trainer"});
    CHECK(found.script.import_order == Strings{"trainer"});
    const Script tried = confirm_imports(job.program, found, job.environment, {"trainer"}, Deadline::in(60s));
    CHECK(tried.import_of("trainer")->error == "Exception: alone");
}

TEST_CASE("A script that is too large or too deep to read is not checked", "[program]") {
    Project job;
    job.install("torch", "2.3.0");
    for (const std::string& text : {std::string(3'000'000, '#'), "a = " + std::string(100'000, '-') + "1"}) {
        const Findings findings = job.check(job.ask_script(text));
        CHECK(findings.found.empty());
        CHECK(findings.not_checked.at(0).what == "script");
    }
}

TEST_CASE("A package rule refuses only when the import shows its symptom", "[program]") {
    Project job;
    job.install("torch", "2.3.0");
    job.environment.set("CUDA_HOME", job.root / "cuda");
    job.install("deepspeed", "0.14.0");
    CHECK(job.only_finding(job.ask_script("import deepspeed\n")).basis == Basis::advice);
    job.install("deepspeed", "0.14.0", "raise Exception('CUDA_HOME does not exist')");
    CHECK(job.only_finding(job.ask_script("import deepspeed\n")).basis == Basis::proof);
    CHECK(
        job.check(job.ask_script("try:\n    import deepspeed\nexcept Exception:\n    pass\n")).found.empty());
    CHECK(job.check(job.ask_script("import os\nos.environ['CUDA_HOME'] = '/cuda'\nimport deepspeed\n"))
              .found.empty());
    job.root.write("cuda/bin/nvcc", "", 0755);
    CHECK(job.check(job.ask_script("import deepspeed\n")).found.empty());
}

TEST_CASE("bitsandbytes needs the library for torch's CUDA release", "[program]") {
    Project job;
    job.install("torch", "2.3.0");
    job.install("bitsandbytes", "0.43.1");
    job.root.write("site-packages/bitsandbytes/libbitsandbytes_cuda120.so", "");
    CHECK(job.only_finding(job.ask_script("import bitsandbytes\n")).id == "package.cuda-build");
    SECTION("or the user's choice of another") {
        job.environment.set("BNB_CUDA_VERSION", "120");
    }
    SECTION("which it has") {
        job.root.write("site-packages/bitsandbytes/libbitsandbytes_cuda121.so", "");
    }
    CHECK(job.check(job.ask_script("import bitsandbytes\n")).found.empty());
}

TEST_CASE("A file that hides a standard module refuses the job only if torch cannot do without it",
          "[program]") {
    Project job;
    job.install("torch", "2.3.0", "from queue import Queue");
    const auto basis_with = [&job](const std::string& text) {
        job.root.write("job/queue.py", text + "open('imported', 'w')\n");
        return job.only_finding(job.ask_script("import torch\n")).basis;
    };
    CHECK(basis_with("jobs = []\n") == Basis::proof);
    CHECK(basis_with("class Queue:\n    pass\n") == Basis::suspicion);
    CHECK(basis_with("from asyncio import *\n") == Basis::suspicion);
    CHECK_FALSE(exists(job.root / "imported"));
}

TEST_CASE("A site can add package rules, and a malformed one refuses nothing", "[program]") {
    Project job;
    job.install("torch", "2.2.2");
    job.install("numpy", "2.0.0rc1");
    CHECK(job.only_finding(job.ask_script("import torch\n")).id == "package.numpy");

    const auto add_rule = [&job](const Json& rule) {
        REQUIRE(job.lua.call("torch_env.tables", "extend",
                             Json::array({"packages", {{"rules", Json::array({rule})}}})));
    };
    add_rule({{"id", "package.ours"},
              {"summary", "is slow here"},
              {"installed", Json::array({"torch == 2.2.2"})}});
    CHECK(job.check(job.ask_script("import torch\n")).found.at(1).id == "package.ours");
    add_rule({{"id", 7}});
    CHECK_FALSE(job.check(job.ask_script("import torch\n")).not_checked.at(0).expected);
}

TEST_CASE("Install commands use the tool that owns the package", "[program]") {
    const test::TempDir root;
    root.write("numpy.dist-info/INSTALLER", "conda\n");
    root.write("timm.dist-info/INSTALLER", "pip\n");
    Interpreter interpreter{
        .executable = "/my env/python", .prefix = root.path(), .kind = EnvironmentKind::conda};
    for (const char* name : {"numpy", "timm", "pip"}) {
        interpreter.distributions.push_back(
            {name, "1", root.path(), root / fmt::format("{}.dist-info", name)});
    }
    CHECK(install_command(interpreter, {{"numpy<2"}}).command ==
          "conda install -p " + root.path() + " -c conda-forge 'numpy<2'");
    CHECK(install_command(interpreter, {{"timm"}}).command == "'/my env/python' -m pip install timm");
    CHECK(uninstall_command(interpreter, "timm") == "'/my env/python' -m pip uninstall timm");

    interpreter.kind = EnvironmentKind::uv;
    CHECK(install_command(interpreter, {{"numpy"}, "", true}).command ==
          "uv pip install --python '/my env/python' --reinstall numpy");
    interpreter.kind = EnvironmentKind::system;
    CHECK(install_command(interpreter, {{"numpy"}}).command ==
          "'/my env/python' -m pip install --user numpy");
}
