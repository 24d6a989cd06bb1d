// What torchrun, accelerate and DeepSpeed make of their options.
#include <algorithm>
#include <map>

#include "core/files.hpp"
#include "launch/launch.hpp"
#include "slurm/candidates.hpp"

namespace torch_env::launch {
namespace {

using Settings = std::map<std::string, std::string>;

// What it is given, with those that argparse would take for one of `names` spelt out.
Settings in_full(const Settings& given, std::string_view names) {
    Settings settings;
    for (const auto& [name, value] : given) {
        Strings fitting = split(names, ' ');
        std::erase_if(fitting, [&name = name](const std::string& full) { return !full.starts_with(name); });
        settings[fitting.size() == 1 && name.size() > 2 ? fitting.front() : name] = value;
    }
    return settings;
}

// A value that only the running script knows is still one value for all tasks, if srun is given it.
std::string why_same_rank(const Launch& launch, const Layout& layout, const Settings& settings,
                          const std::string& name) {
    const std::string option = "--" + replace_all(name, "-", "_");
    if (!settings.contains(name)) {
        return fmt::format("none is given a {}", option);
    }
    if (const std::optional<long> rank = parse_integer(settings.at(name))) {
        return fmt::format("each is given {}={}", option, *rank);
    }
    const bool is_on_line = std::ranges::any_of(
        launch.job.program.target.arguments,
        [&](const std::string& word) { return replace_all(word, "_", "-").starts_with("--" + name); });
    return layout.is_direct && is_on_line
               ? fmt::format("the value of {} is worked out once, before srun", option)
               : "";
}

// host, host:port or [host]:port
std::string host_of(const std::string& endpoint) {
    const std::size_t colon = endpoint.rfind(':');
    if (endpoint.starts_with('[')) {
        return endpoint.substr(1, endpoint.find(']') - 1);
    }
    return colon == endpoint.find(':') ? endpoint.substr(0, colon) : endpoint;
}

void set_size(Meeting& meeting, const std::string& option, const std::string& value) {
    const Strings ends = split(value, ':', Empty::keep);
    meeting.least = parse_integer(ends.front());
    meeting.most = parse_integer(ends.back());
    meeting.size_setting = fmt::format("{}={}", option, value);
}

void set_address(Meeting& meeting, const std::string& address) {
    meeting.may_be_joined = !address.empty();
    meeting.address = is_known(address) ? std::optional(address) : std::nullopt;
}

std::optional<Meeting> of_torchrun(const Launch& launch, const Layout& layout,
                                   const program::Launcher& launcher) {
    Settings settings = in_full(launcher.options,
                                "nnodes node-rank master-addr rdzv-backend rdzv-endpoint rdzv-id rdzv-conf");
    const bool is_standalone = settings.contains("standalone");
    if (layout.has_dist && !is_standalone) {
        for (const char* name : {"nnodes", "node-rank", "master-addr"}) {
            settings.emplace(name, layout.environment.get("PET_NODE_RANK"));
        }
    }
    settings.emplace("nnodes", "1");
    settings.emplace("rdzv-backend", "static");
    Meeting meeting{.who = "torchrun", .workers = launcher.workers_per_node};
    set_size(meeting, "--nnodes", settings["nnodes"]);
    const bool is_static = !is_standalone && settings["rdzv-backend"] == "static";
    if (is_static) {
        meeting.same_rank = why_same_rank(launch, layout, settings, "node-rank");
    }
    meeting.elects_host = settings["rdzv-backend"] == "c10d" && !layout.has_dist &&
                          is_known(settings["rdzv-conf"]) && !contains(settings["rdzv-conf"], "is_host");
    const std::string endpoint = settings["rdzv-endpoint"];
    if (is_standalone) {
        set_address(meeting, "");
    } else if (is_static || settings["rdzv-backend"] == "c10d") {
        set_address(meeting, !endpoint.empty()              ? host_of(endpoint)
                             : is_static || layout.has_dist ? settings["master-addr"]
                                                            : "");
    } else {
        meeting.may_be_joined = true;
    }
    return meeting;
}

// The plain keys of its YAML or JSON file, at any depth. Empty if there is no file.
Settings read_accelerate_config(const std::string& path) {
    Settings settings;
    for (const std::string& line : split_lines(plain_text(path))) {
        std::string plain = line.substr(0, line.find('#'));
        std::erase_if(plain, [](char letter) { return letter == '"' || letter == '\'' || letter == ','; });
        const std::size_t colon = std::min(plain.find(':'), plain.size());
        const std::string value(trim(plain.substr(std::min(colon + 1, plain.size()))));
        if (!value.empty() && value != "null") {
            settings.emplace(replace_all(trim(plain.substr(0, colon)), "_", "-"), value);
        }
    }
    return settings;
}

std::optional<Meeting> of_accelerate(const Launch& launch, const Layout& layout,
                                     const program::Launcher& launcher) {
    Settings settings = in_full(
        launcher.options, "num-machines num-processes machine-rank main-process-ip rdzv-backend config-file");
    const Environment& environment = launch.environment;
    const std::string cache =
        environment.find("XDG_CACHE_HOME").value_or(environment.get("HOME") + "/.cache");
    const std::string path = join_path(launch.job.program.directory,
                                       settings.contains("config-file")
                                           ? settings["config-file"]
                                           : environment.find("HF_HOME").value_or(cache + "/huggingface") +
                                                 "/accelerate/default_config.yaml");
    const Settings config = read_accelerate_config(path);
    const batch::Changes& changes = launch.job.line.changes;
    if (!is_known(path) || changes.touches(path) || (settings.contains("config-file") && config.empty())) {
        return std::nullopt;
    }
    settings.insert(config.begin(), config.end());
    const std::string type = to_lower(settings["distributed-type"]);
    // On CPUs it leaves the ranks to MPI, and DeepSpeed's own launchers reach the other nodes themselves.
    const bool has_deepspeed = settings.contains("use-deepspeed") || type == "deepspeed";
    // Otherwise it goes by the GPUs that it sees, and with one process it starts no others.
    const bool is_asked_for_ranks = has_deepspeed || settings.contains("multi-gpu") ||
                                    settings.contains("use-fsdp") || type.starts_with("multi_") ||
                                    type == "fsdp";
    if (settings.contains("cpu") || settings.contains("tpu") || is_one_of(type, "multi_cpu xla") ||
        (!is_asked_for_ranks && (type == "no" || settings["num-processes"] == "1")) ||
        (has_deepspeed && settings["deepspeed-multinode-launcher"] != "standard") ||
        (!settings.contains("num-machines") && environment.has("PET_NNODES"))) {
        return std::nullopt;
    }
    settings.emplace("num-machines", "1");
    settings.emplace("rdzv-backend", "static");
    Meeting meeting{.who = "accelerate"};
    set_size(meeting, "--num_machines", settings["num-machines"]);
    if (const std::optional<long> processes = parse_integer(settings["num-processes"]);
        processes && meeting.least > 0) {
        meeting.workers = std::max(*processes / meeting.least.value_or(1), 1L);
    }
    if (settings["rdzv-backend"] == "static") {
        meeting.same_rank = why_same_rank(launch, layout, settings, "machine-rank");
    }
    set_address(meeting, settings["main-process-ip"]);
    meeting.is_certain = is_asked_for_ranks;
    if (!config.empty()) {
        meeting.evidence = {{"config", path}};
        meeting.is_certain = meeting.is_certain && !changes.after_python && !changes.may_change_data;
    }
    return meeting;
}

// With a hostfile it reaches the other nodes itself, so one copy is all that it needs.
std::optional<Meeting> of_deepspeed(const Launch& launch, const Layout& layout,
                                    const program::Launcher& launcher) {
    Settings settings = in_full(launcher.options, "hostfile num-nodes node-rank master-addr");
    Meeting meeting{.who = "deepspeed", .workers = launcher.workers_per_node};
    if (settings.contains("no-ssh")) {
        set_size(meeting, "--num_nodes", settings["num-nodes"]);
        meeting.same_rank = why_same_rank(launch, layout, settings, "node-rank");
        meeting.may_be_joined = true;
        return meeting;
    }
    if (settings.contains("hostfile") || settings.contains("H") || exists("/job/hostfile")) {
        return std::nullopt;
    }
    settings.emplace("num-nodes", "1");
    set_size(meeting, "--num_nodes", settings["num-nodes"] == "-1" ? "1" : settings["num-nodes"]);
    meeting.evidence = {{"hostfile", "none, so deepspeed knows only the node that it runs on"}};
    return meeting;
}

}  // namespace

std::optional<Meeting> meeting_of_launcher(const Launch& launch, const Layout& layout) {
    const program::Launcher& launcher = launch.job.program.launcher.value();
    // A word that is not known may hold more options.
    const bool is_read =
        launcher.worker ? is_known(launcher.worker->text)
                        : launcher.options.contains("no-python") && launch.job.line.unknown_words.empty();
    if (!is_read ||
        !std::ranges::all_of(launcher.options, [](const auto& one) { return is_known(one.first); })) {
        return std::nullopt;
    }
    using Reader = std::optional<Meeting> (*)(const Launch&, const Layout&, const program::Launcher&);
    static const std::map<std::string_view, Reader> readers{
        {"torchrun", of_torchrun}, {"accelerate", of_accelerate}, {"deepspeed", of_deepspeed}};
    const auto reader = readers.find(launcher.name);
    return reader == readers.end() ? std::nullopt : reader->second(launch, layout, launcher);
}

}  // namespace torch_env::launch
