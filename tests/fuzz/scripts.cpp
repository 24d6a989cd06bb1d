// Job scripts, and the text that Slurm's options and commands give the verdict at submission.
#include <algorithm>

#include "batch/reading.hpp"
#include "facts/mounts.hpp"
#include "slurm/candidates.hpp"
#include "slurm/client_line.hpp"
#include "slurm/host_list.hpp"
#include "target.hpp"

namespace torch_env::fuzz {
namespace {

const Target job_script(
    "job-script",
    [] {
        return Strings{
            "set -e\nA=\"${B:-x y}\"\nfor i in 1 2; do srun -n1 python a.py $A `date` || exit 1; done\n",
            "case $- in *i*) ;; *) ml a;; esac\nif [[ -n $X ]]; then cat <<E\nE\nfi; bash -c 'cd /' &\n"};
    },
    [](const std::string& input) {
        const auto unchanged = [](const auto&, const Environment& environment) -> Result<batch::Effect> {
            return batch::Effect{environment};
        };
        const Environment environment = Environment::from_entries({"PATH=/usr/bin", "BASH_FUNC_module%%=()"});
        batch::follow({{"job.sh"}, "#!/bin/bash\n" + input, environment, "/"}, {unchanged, unchanged});
    });

const Target placement(
    "placement",
    [] {
        return Strings{"#SBATCH -C (a|b)&c --gres=gpu:a100:2 -x n[1-2]\n",
                       "gpu*|NO|a,c|gpu:a100:4(S:0)|n[01-09],m1\n", "nas:/home /home nfs rw 0 0\n"};
    },
    [](const std::string& input) {
        // A range of a million hosts is allowed, but takes the unoptimised, sanitised build half a minute.
        const auto is_digit = [](char letter, int /*unused*/) { return letter >= '0' && letter <= '9'; };
        if (std::search_n(input.begin(), input.end(), 5, 0, is_digit) != input.end()) {
            return;
        }
        const slurm::Options options = slurm::script_options(input);
        for (const slurm::NodeGroup& group : slurm::candidates(slurm::parse_node_groups(input), options)) {
            slurm::compress_hosts(group.nodes);
        }
        static_cast<void>(slurm::read_step(split("srun " + input, ' ')));
        facts::network_mounts(facts::parse_mounts(input));
    });

}  // namespace
}  // namespace torch_env::fuzz
