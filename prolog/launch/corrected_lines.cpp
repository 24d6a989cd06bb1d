// The lines that would start a program rightly on the job's nodes.
#include "launch/launch.hpp"
#include "slurm/candidates.hpp"

namespace torch_env::launch {
namespace {

// A clause that names the user's options which have nothing to do with nodes and ranks. Their values may be
// secrets.
std::string what_to_keep(const program::Program& program) {
    constexpr std::string_view replaced =
        "nnodes nproc-per-node node-rank master-addr master-port standalone num-machines num-processes "
        "machine-rank main-process-ip main-process-port multi-gpu num-nodes num-gpus";
    Strings kept;
    for (const auto& [name, value] : program.launcher ? program.launcher->options : slurm::Options{}) {
        if (!is_one_of(name, replaced) && !name.starts_with("rdzv")) {
            kept.push_back(name.size() == 1 ? '-' + name : "--" + replace_all(name, "-", "_"));
        }
    }
    return kept.empty() ? "" : "keep your " + join(kept, " ");
}

// As the user has it, since a site's PyTorch may have no torchrun.
std::string torchrun_of(const program::Program& program, const Meeting& meeting) {
    const bool is_module = meeting.who == "torchrun" && program.target.type == program::Target::Type::module;
    return is_module ? shell_quote(program.name) + " -m " + program.target.text : "torchrun";
}

struct Line {
    std::string step;  // srun's options
    std::string launcher;
    std::string remark;
};

std::vector<Line> lines_for_nodes(const Launch& launch, const Layout& layout, const Meeting& meeting,
                                  long workers) {
    const Request& request = launch.job.request;
    const program::Program& program = launch.job.program;
    const std::string nodes = layout.job_nodes ? std::to_string(*layout.job_nodes) : "$SLURM_NNODES";
    const std::string step = fmt::format("--ntasks={} --ntasks-per-node=1", nodes);
    const Line by_us{"--torch-dist " + step,
                     fmt::format("{} --nproc_per_node={}", torchrun_of(program, meeting), workers),
                     "it sets the nodes, their ranks and the address"};
    // $(hostname) is the first node only in the batch script.
    const bool is_in_batch_script = request.task.step != slurm::Step::srun &&
                                    slurm::option_of(request.task.asked, "client") != "srun" &&
                                    (!layout.in_step || layout.is_direct);
    const std::string first_node =
        is_in_batch_script ? "$(hostname)" : "$(scontrol show hostnames $SLURM_JOB_NODELIST | head -n1)";
    if (meeting.who == "accelerate") {
        const auto has = [&program](const char* name) { return program.launcher->options.contains(name); };
        const Line own{
            step,
            fmt::format("accelerate launch {}--num_machines={} --num_processes={} --machine_rank=0 "
                        "--rdzv_backend=c10d --main_process_ip={} --main_process_port=29400",
                        has("config-file") || has("use-fsdp") || has("use-deepspeed") ? "" : "--multi_gpu ",
                        nodes, layout.job_nodes ? std::to_string(*layout.job_nodes * workers) : "TOTAL",
                        first_node)};
        // torchrun would not know accelerate's other options.
        if (!what_to_keep(program).empty()) {
            return {own};
        }
        if (!is_in_batch_script && layout.is_direct) {
            return {by_us};
        }
        return {own, by_us};
    }
    if (!is_in_batch_script) {
        return {by_us};
    }
    const Line own{
        step, fmt::format("{} --nnodes={} --nproc_per_node={} --rdzv_backend=c10d --rdzv_endpoint={}:29400",
                          torchrun_of(program, meeting), nodes, workers, first_node)};
    return {own, by_us};
}

Line line_for_one_node(const Launch& launch, const Layout& layout, const Meeting& meeting, long workers) {
    const std::string launcher =
        meeting.who == "torchrun" ? fmt::format("{} --standalone --nproc_per_node={}",
                                                torchrun_of(launch.job.program, meeting), workers)
        : meeting.who == "accelerate"
            ? fmt::format("accelerate launch --num_machines=1 --num_processes={}", workers)
            : meeting.who;
    return {layout.in_step ? "--ntasks=1" : "", launcher, "for this job's one node"};
}

}  // namespace

std::vector<Fix> corrected_lines(const Launch& launch, const Layout& layout, const Meeting& meeting) {
    const long workers = meeting.workers.value_or(layout.gpus.value_or(1));
    Strings stale = split(meeting.is_of_launchers ? "" : "RANK LOCAL_RANK WORLD_SIZE MASTER_ADDR", ' ');
    std::erase_if(stale, [&layout](const std::string& name) { return !layout.value_of(name); });
    std::vector<Line> lines;
    if (!meeting.is_of_launchers) {
        lines.push_back({"--torch-dist", "python",
                         "with a task for each rank, and leave the rank, size and address to it"});
    } else if (layout.job_nodes == 1) {
        lines.push_back(line_for_one_node(launch, layout, meeting, workers));
    } else {
        lines = lines_for_nodes(launch, layout, meeting, workers);
    }
    // An srun on a line that a step is running would wait for that step's CPUs.
    const bool is_inside_step = layout.in_step && !layout.is_direct;
    std::vector<Fix> fixes;
    for (const Line& line : lines) {
        const bool has_srun = !line.step.empty() && !is_inside_step;
        Strings remarks{is_inside_step ? "and give the srun that starts it " + line.step : "", line.remark,
                        line.launcher.starts_with(meeting.who) || meeting.who == "torchrun"
                            ? what_to_keep(launch.job.program)
                            : ""};
        std::erase(remarks, "");
        fixes.push_back({fmt::format("{}{}{} ...", stale.empty() ? "" : "unset " + join(stale, " ") + "; ",
                                     has_srun ? "srun " + line.step + ' ' : "", line.launcher),
                         false, join(remarks, "; ")});
    }
    return fixes;
}

}  // namespace torch_env::launch
