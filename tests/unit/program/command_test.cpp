#include "program/command.hpp"

#include "core/files.hpp"
#include "program/python_line.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace torch_env;
using namespace torch_env::program;
using namespace std::string_literals;

namespace {

// identify() starts nothing, so a file only has to look like a program.
struct Site {
    test::TempDir root;
    std::string python = binary("bin/python");
    Environment environment{{{"PATH", root / "bin"}}};

    std::string binary(std::string_view name) const { return root.write(name, "\177ELF\0"s, 0755); }
    std::string script(std::string_view name, std::string_view text) const {
        return root.write(name, text, 0755);
    }
    Program operator()(std::string_view line) const {
        return identify(split(line, ' '), environment, root.path());
    }
};

}  // namespace

TEST_CASE("Python's options end where its target begins", "[program]") {
    const Site site;
    const Program script = site("python -uO -W ignore -Xutf8 train.py -m 3");
    CHECK(script.kind == Kind::python);
    CHECK(script.interpreter == site.python);
    CHECK(script.flags == Strings{"-u", "-O", "-Wignore", "-Xutf8"});
    CHECK(script.target == Target{Target::Type::script, "train.py", {"-m", "3"}});

    CHECK(site("python -Im pkg.train -c x").target == Target{Target::Type::module, "pkg.train", {"-c", "x"}});
    CHECK(site("python -cpass").target == Target{Target::Type::code, "pass"});
    CHECK(site("python -- -odd.py").target.text == "-odd.py");
    CHECK(site("python --check-hash-based-pycs never x.py").target.text == "x.py");
    CHECK(site("python - x").target.type == Target::Type::standard_input);
    CHECK(site("python --version x.py").target.type == Target::Type::nothing);
    CHECK(site("python -VV").target.type == Target::Type::nothing);
}

TEST_CASE("Prompts, shells and notebook servers are interactive", "[program]") {
    const Site site;
    site.binary("bin/bash");
    site.script("bin/jupyter-lab", "#!" + site.python + "\n");
    for (const char* line :
         {"python", "python -i x.py", "python -m jupyterlab", "jupyter-lab", "bash", "bash -l"}) {
        CAPTURE(line);
        CHECK(site(line).interactive);
    }
    for (const char* line : {"python x.py", "python -", "python jupyter_export.py", "python -m code.train",
                             "bash x.sh", "bash -lc x"}) {
        CAPTURE(line);
        CHECK_FALSE(site(line).interactive);
    }
}

TEST_CASE("env and other prefixes are followed", "[program]") {
    Site site;
    const std::string other = site.binary("other/python");
    site.environment.set("GONE", "1");
    const Program program =
        site("env -u GONE -C sub A=b=c PATH=" + site.root / "other" + " nice -n 5 python x.py");
    CHECK(program.interpreter == other);
    CHECK(program.directory == site.root / "sub");
    CHECK(program.environment(site.environment).get("A") == "b=c");
    CHECK_FALSE(program.environment(site.environment).has("GONE"));
    CHECK(site("env -i " + other).environment(site.environment).variables().empty());

    for (const char* prefix : {"timeout -k 5 2h", "taskset -c 0-3", "numactl --membind=0 -N0", "stdbuf -oL",
                               "/usr/bin/time -v", "torch-env bind --tasks 2 --"}) {
        CAPTURE(prefix);
        CHECK(site(fmt::format("{} python x.py", prefix)).target.text == "x.py");
    }
    site.binary("bin/numactl");
    CHECK(site("numactl --new-option python x.py").kind == Kind::unknown);
}

TEST_CASE("A #! line leads to the interpreter", "[program]") {
    const Site site;
    const std::string spaced = site.binary("my env/bin/python3.11");
    const auto through = [&site](const std::string& text) {
        site.script("run", text);
        return site("./run a");
    };
    CHECK(through("#!/usr/bin/env python\n").interpreter == site.python);
    CHECK(through("#!/usr/bin/env python\n").target.arguments == Strings{"a"});
    CHECK(through("#!/usr/bin/env -S python -u -O\n").flags == Strings{"-u", "-O"});
    CHECK(through("#! " + site.python + " -Es \n").flags == Strings{"-E", "-s"});
    CHECK(through("#!/bin/sh\n'''exec' \"" + spaced + "\" \"$0\" \"$@\"\n' '''\n").interpreter == spaced);
    CHECK(through("#!/bin/sh\npython x.py\n").kind == Kind::unknown);

    CHECK(through("#!/usr/bin/env python\r\n").fault == Fault::carriage_return);
    CHECK(through("#!/usr/bin/env python -u\n").fault == Fault::no_interpreter);
    CHECK(through("#!/gone/bin/python\n").fault == Fault::no_interpreter);
    CHECK(through("#!" + site.root / "run\n").kind == Kind::unknown);
}

TEST_CASE("A command that cannot be executed says why", "[program]") {
    const Site site;
    site.root.write("plain.py", "#!/usr/bin/env python\n");
    site.script("bom.py", "\xEF\xBB\xBF#!/usr/bin/env python\n");
    site.root.link("bin/python3", "python3");
    site.script("here.py", "#!/usr/bin/env python\n");
    CHECK(site("tasks.conf").kind == Kind::unknown);
    CHECK(site("tasks.conf").fault == Fault::none);
    CHECK(site("torchrun x.py").fault == Fault::missing);
    CHECK(site("python3 x.py").fault == Fault::missing);
    CHECK(site("./plain.py").fault == Fault::not_executable);
    CHECK(site("./bom.py").fault == Fault::no_shebang);
    CHECK(site("./bom.py").kind == Kind::unknown);
    CHECK(site("here.py").kind == Kind::python);
    CHECK(identify({}, site.environment, "/").kind == Kind::unknown);
}

TEST_CASE("Launchers name their workers", "[program]") {
    Site site;
    for (const char* name : {"bin/torchrun", "bin/deepspeed", "bin/accelerate"}) {
        site.script(name, "#!" + site.python + "\n");
    }
    const auto launcher = [&site](std::string_view line) { return site(line).launcher.value(); };

    const Launcher torchrun =
        launcher("torchrun --standalone --nproc_per_node 4 --master-port=2950 x.py --nproc 9");
    CHECK(torchrun.workers_per_node == 4);
    CHECK(torchrun.port == 2950);
    CHECK(torchrun.worker == Target{Target::Type::script, "x.py", {"--nproc", "9"}});
    CHECK(launcher("python -m torch.distributed.run --nproc 2 -m pkg").worker ==
          Target{Target::Type::module, "pkg"});
    CHECK(launcher("torchrun --nproc 2 x.py").workers_per_node == 2);
    CHECK(launcher("torchrun --rdzv_endpoint [::1]:400 x.py").port == 400);
    CHECK(launcher("torchrun --some-new-switch x.py").worker.value().text == "x.py");
    CHECK_FALSE(launcher("torchrun --nproc-per-node=gpu x.py").workers_per_node);
    CHECK_FALSE(launcher("torchrun --no-python ./x.py").worker);
    CHECK(launcher("deepspeed --num_gpus=2 --module pkg").workers_per_node == 2);
    CHECK(
        launcher("accelerate launch --multi_gpu --num_processes 8 --num_machines 2 x.py").workers_per_node ==
        4);
    CHECK_FALSE(site("accelerate config").launcher);

    site.environment.set("PYTHON_EXEC", "/other/python");
    CHECK_FALSE(launcher("torchrun x.py").worker);
}

TEST_CASE("Every launcher is a Python command, with a shim into images", "[program]") {
    const Site site;
    REQUIRE(contains(launcher_scripts(), "torchrun"));
    for (const std::string& script : launcher_scripts()) {
        CHECK(site(script + " launch x.py").fault == Fault::missing);
        CHECK(site(script + " launch x.py").launcher);
        CHECK(is_executable_file(shared_file("shims/in-image/" + script)));
    }
}

TEST_CASE("A misquoted name is shown without its arguments", "[program]") {
    CHECK(before_arguments("pkg --token=a.py") == "pkg ...");
    CHECK(before_arguments("pkg secret") == "pkg ...");
    CHECK(before_arguments("KEY=secret") == "KEY=...");
    CHECK(before_arguments("my runs/train.py secret") == "my runs/train.py ...");
    CHECK(before_arguments("my runs/train.py") == "my runs/train.py");
    CHECK(before_arguments("/my env/bin/python") == "/my env/bin/python");
}

TEST_CASE("Containers are recognised however they are started", "[program]") {
    Site site;
    site.binary("bin/apptainer");
    site.script("wrap/python", "#!/bin/bash\nexec singularity exec $IMAGE python \"$@\"\n");
    site.script("plain/python", "#!/bin/bash\n# no longer uses singularity exec\nexec /opt/python \"$@\"\n");
    CHECK(site("apptainer exec --nv a.sif").container == Container{"apptainer", {"exec", "--nv", "a.sif"}});
    CHECK(site("wrap/python x.py").kind == Kind::container);
    CHECK(site("plain/python x.py").wrapped);

    site.environment.set("SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image", "pytorch");
    CHECK(site("only-in-the-image").kind == Kind::container);
}

TEST_CASE("Shims and environment managers are not taken for the job's Python", "[program]") {
    const Site site;
    const std::string shim =
        site.script("shims/python", "#!/usr/bin/env bash\nexec pyenv exec python \"$@\"\n");
    site.script("shims/torchrun", "#!/usr/bin/env bash\nexec pyenv exec torchrun \"$@\"\n");
    site.script("bin/conda", "#!" + site.python + "\n");
    CHECK_FALSE(site("shims/python x.py").wrapped);
    site.script("shims/python3", "#!/bin/sh\nexec /opt/python \"$@\"\n");
    CHECK(site("shims/python3 x.py").wrapped);
    CHECK(site("shims/torchrun x.py").interpreter == shim);
    CHECK(site("shims/torchrun x.py").launcher.value().worker.value().text == "x.py");
    CHECK(site("conda run -n llm python x.py").kind == Kind::unknown);
}

TEST_CASE("The Python on PATH changes with PATH", "[program]") {
    Site site;
    const Program before = python_on_path(site.environment, "/");
    CHECK(before.interpreter == site.python);
    const std::string python3 = site.binary("other/python3");
    site.environment.set("PATH", site.root / "other");
    CHECK(python_on_path(site.environment, "/").interpreter == python3);
    CHECK_FALSE(python_on_path(site.environment, "/") == before);
}
