// The parsers of command lines and of Slurm's notations.
#include "node/cpu_set.hpp"
#include "program/command.hpp"
#include "program/python_line.hpp"
#include "program/shebang.hpp"
#include "slurm/host_list.hpp"
#include "slurm/node_config.hpp"
#include "slurm/rendezvous.hpp"
#include "slurm/request.hpp"
#include "slurm/task.hpp"
#include "target.hpp"

namespace torch_env::fuzz {
namespace {

const Target command(
    "command",
    [] {
        return Strings{
            "env -u A B=1 python3 -uX dev -Wignore -m torch.distributed.run --nproc_per_node=2 x.py",
            "python -Ic pass", "apptainer exec --nv -B /a image.sif python", "nice -n 3 timeout 5 sh",
            "python /bin/torchrun --rdzv-endpoint host:1 -m x"};
    },
    [](const std::string& input) {
        static const std::string python = scratch().write("bin/python", "\177ELF", 0755);
        static const std::string python3 = scratch().link("bin/python3", python);
        const Environment environment = Environment::from_entries({"PATH=" + scratch() / "bin:/usr/bin"});
        program::identify(split(input, ' ', Empty::keep), environment, scratch().path());
    });

const Target shebang(
    "shebang",
    [] {
        return Strings{
            "#!/usr/bin/env -S python3 -u\r\n",
            "#!/bin/sh\n'''exec' \"$(dirname -- \"$(realpath -- \"$0\")\")\"/'python' \"$0\" \"$@\"\n'''"};
    },
    [](const std::string& input) { program::shebang_words(input, "/env/bin/tool"); });

const Target notations(
    "slurm-notation",
    [] {
        return Strings{"gres/gpu:a100=2,npu:4(S:0-1)", "gpu[07-09,12],r[1-2]n[1-4]", "2(x3),1", "0-3,8"};
    },
    [](const std::string& input) {
        slurm::parse_gres(input);
        slurm::accelerators_asked({{"gres", input}, {"gpus", input}, {"tres-per-task", input}});
        slurm::with_default_gres(input, "gpu:1");
        slurm::first_host(input);
        for (const std::string& name : slurm::expand_hosts(input, 3)) {
            require(slurm::host_list_has(input, name));
        }
        slurm::expand_ranges(input);
        slurm::host_list_has(input, "gpu08");
        Environment job;
        for (const char* name : {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_STEP_TASKS_PER_NODE", "SLURM_NODEID",
                                 "SLURM_LOCALID", "SLURM_JOB_CPUS_PER_NODE", "SLURM_STEP_GPUS"}) {
            job.set(name, input);
        }
        slurm::read_task(job, slurm::Step::srun);
        slurm::rendezvous_of_step(job);
        if (const auto cpus = node::parse_cpu_list(input); cpus && !cpus->empty()) {
            require(node::parse_cpu_list(node::cpu_list(*cpus)) == *cpus);
        }
    });

const Target slurm_conf(
    "slurm.conf",
    [] {
        return Strings{
            "NodeName=DEFAULT Gres=gpu:2 # x\r\nInclude slurm.conf\nnodename=n[1-2] \\\n gres=\"npu:8\"",
            "Name=npu File=/dev/davinci[0-3,6]\n"};
    },
    [](const std::string& input) {
        slurm::forget_configuration();
        static_cast<void>(slurm::configured_gres(scratch().write("slurm.conf", input), "n1"));
        slurm::gres_files(scratch() / "slurm.conf", "n1", "npu");
    });

}  // namespace
}  // namespace torch_env::fuzz
