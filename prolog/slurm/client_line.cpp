#include "slurm/client_line.hpp"

#include <algorithm>

namespace torch_env::slurm {
namespace {

// Those that only place tasks or route their output. A switch takes a value only if that is attached.
constexpr std::string_view switches =
    "exact exclusive overlap overcommit oversubscribe label unbuffered kill-on-bad-exit no-kill quiet "
    "verbose "
    "immediate spread-job contiguous preserve-env propagate quit-on-interrupt disable-status torch-dist hold";
constexpr std::string_view with_value =
    "nodes ntasks ntasks-per-node tasks-per-node ntasks-per-socket ntasks-per-core ntasks-per-gpu "
    "cpus-per-task "
    "cpus-per-gpu threads-per-core gres gres-flags gpus gpus-per-node gpus-per-task gpus-per-socket gpu-bind "
    "cpu-bind cpu_bind mem-bind accel-bind hint distribution mem mem-per-cpu mem-per-gpu mpi network output "
    "error "
    "input open-mode job-name time wait jobid nodelist exclude relative partition constraint account qos "
    "signal "
    "comment export torch-bind";
constexpr std::string_view short_names =
    "Nnodes nntasks ccpus-per-task Ggpus mdistribution ooutput eerror iinput Jjob-name ttime Wwait wnodelist "
    "xexclude rrelative ppartition Cconstraint Aaccount qqos llabel uunbuffered Kkill-on-bad-exit kno-kill "
    "Qquiet "
    "vverbose Oovercommit soversubscribe Iimmediate Epreserve-env Dchdir ddependency bbegin Hhold Mclusters";

// Reads the option at `next`, and moves past it and its value.
std::pair<std::string, std::string> read_option(const Strings& words, std::size_t& next) {
    const std::string& word = words[next++];
    std::string name = word;
    std::size_t value_start = word.size();
    if (word.starts_with("--")) {
        name = word.substr(2, word.find('=') - 2);
        value_start = std::min(name.size() + 3, word.size());
    } else {
        for (const std::string& entry : split(short_names, ' ')) {
            name = word.size() > 1 && entry[0] == word[1] ? entry.substr(1) : name;
        }
        value_start = std::min<std::size_t>(2, word.size());
    }
    const bool value_follows = value_start == word.size() && !word.ends_with('=') &&
                               !is_one_of(name, switches) && next < words.size() &&
                               !words[next].starts_with('-');
    return {name, value_follows ? words[next++] : word.substr(value_start)};
}

}  // namespace

Result<StepLine> read_step(const Strings& words) {
    Options options;
    std::size_t next = 1;
    while (next < words.size() && words[next].starts_with('-')) {
        const std::string& word = words[next];
        if (word == "--") {
            ++next;
            break;
        }
        const auto [name, value] = read_option(words, next);
        // After -l, another letter may be an option that takes the next word.
        const bool is_bundle = !word.starts_with("--") && is_one_of(name, switches) &&
                               value.find_first_not_of("luvQ01") != std::string::npos;
        if ((!is_one_of(name, switches) && !is_one_of(name, with_value)) || is_bundle ||
            (name == "export" && to_lower(value) != "all")) {
            return failure(Cause::other, "srun's option ", word, " is not followed");
        }
        options[name] = value;
    }
    if (next >= words.size() || contains(words, ":")) {
        return failure(Cause::other, "srun is not given one plain command");
    }
    return StepLine{std::move(options), {words.begin() + static_cast<std::ptrdiff_t>(next), words.end()}};
}

Options script_options(std::string_view script) {
    Options options;
    for (const std::string& line : split_lines(script)) {
        if (!trim(line).empty() && !trim(line).starts_with('#')) {
            break;
        }
        if (!line.starts_with("#SBATCH")) {
            continue;
        }
        const std::string plain = replace_all(replace_all(replace_all(line, "\t", " "), "\"", ""), "'", "");
        const Strings words = split(plain.substr(0, plain.find(" #")), ' ');
        for (std::size_t next = 1; next < words.size();) {
            if (words[next].starts_with('-')) {
                auto [name, value] = read_option(words, next);
                options[name] = std::move(value);
            } else {
                options[to_lower(words[next++])] = "";  // hetjob
            }
        }
    }
    return options;
}

}  // namespace torch_env::slurm
