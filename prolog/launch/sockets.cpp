// Variables that keep a job from opening its sockets: a network interface, and the folder of a DataLoader's.
#include <ifaddrs.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

#include "core/files.hpp"
#include "launch/launch.hpp"

namespace torch_env::launch {
namespace {

const Check setting_interface({
    .id = "setting.interface",
    .needs = Needs::task,
    .lifted_by = "GLOO_SOCKET_IFNAME NCCL_SOCKET_IFNAME",
    .text = R"(
`GLOO_SOCKET_IFNAME` or `NCCL_SOCKET_IFNAME` names a network interface that this node lacks, or that has no address. gloo stops with "Unable to find address for", and NCCL with "no socket interface found".

The name was usually copied from another cluster. Unset the variable, or name one of the interfaces in the report. It is only a warning where the code does not spell out its backend.)",
});

const Check setting_tmpdir({
    .id = "setting.tmpdir",
    .needs = Needs::command,
    .packages = Packages::none,
    .lifted_by = "TMPDIR",
    .text = R"(
`TMPDIR` is longer than 75 bytes, and the code has a `DataLoader` with workers. They hand their tensors over through a socket below that folder, whose path may have 107 bytes at most. The workers fail with "AF_UNIX path too long", and the job hangs.

Give `TMPDIR` a short path, if need be a link to the long one. Recent releases of Python 3.13, and later ones, fall back on `/tmp` by themselves.)",
});

Strings interfaces_with_address() {
    Strings names;
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) {
        return names;
    }
    for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
        if (one->ifa_addr != nullptr && !contains(names, one->ifa_name) &&
            (one->ifa_addr->sa_family == AF_INET || one->ifa_addr->sa_family == AF_INET6)) {
            names.emplace_back(one->ifa_name);
        }
    }
    freeifaddrs(first);
    return names;
}

// gloo needs each that is named. NCCL needs one: by a prefix, exactly after "=", or any other after "^".
bool finds_interface(const std::string& backend, std::string list, const Strings& present) {
    if (list.size() < 2) {  // both take that for no setting
        return true;
    }
    if (backend == "gloo") {
        return std::ranges::all_of(split(list, ','),
                                   [&](const std::string& name) { return contains(present, name); });
    }
    const bool excludes = list.starts_with('^');
    list.erase(0, excludes ? 1 : 0);
    const bool is_exact = list.starts_with('=');
    const Strings entries = split(list.substr(is_exact ? 1 : 0), ',');
    return entries.empty() || std::ranges::any_of(present, [&](const std::string& name) {
               return excludes != std::ranges::any_of(entries, [&](const std::string& entry) {
                          const std::string wanted = entry.substr(0, entry.find(':'));
                          return is_exact ? name == wanted : name.starts_with(wanted);
                      });
           });
}

// Empty if the job will not use that backend, as far as can be seen.
std::optional<Basis> use_of_backend(const Launch& launch, const std::string& backend) {
    const bool has_peers =
        launch.job.program.launcher || (launch.layout && launch.layout->has_several_tasks());
    const bool has_gpus = launch.job.request.task.was_given_gpus();
    constexpr std::string_view collectives =
        "DataParallel DDP FSDP fully_shard all_reduce all_gather broadcast barrier device_id";
    std::optional<Basis> use;
    bool is_spelt_out = false;
    for (const Call& call : launch.code.calls("init_process_group")) {
        const Argument named = call.value("backend", 0);
        is_spelt_out = is_spelt_out || named.is_text();
        // NCCL opens nothing until the first collective.
        if (contains(to_lower(named.text), backend) && (call.is_expected() || has_peers)) {
            use = proof_if(call.is_certain() && named.is_literal &&
                           (backend == "gloo" || (has_peers && launch.code.mentions(collectives))));
        }
    }
    const bool is_default = has_gpus == (backend == "nccl");
    const bool may_join = launch.code.mentions("init_process_group") || !launch.code.is_self_contained();
    return !is_spelt_out && has_peers && is_default && may_join ? Basis::suspicion : use;
}

Findings find_absent_interface(const Launch& launch) {
    for (const auto& [backend, variable] :
         {std::pair("gloo", "GLOO_SOCKET_IFNAME"), {"nccl", "NCCL_SOCKET_IFNAME"}}) {
        std::string list = launch.variable(variable);
        if (!runs_here(launch.job) || (list.empty() && !launch.code.mentions(variable))) {
            continue;
        }
        std::vector<Evidence> evidence;
        const Strings present = interfaces_with_address();
        if (launch.code.mentions(variable) || !finds_interface(backend, list, present)) {
            for (const Call& setting : launch.code.settings(variable)) {
                const Argument value = setting.value("0");
                list = setting.is_certain() && value.is_text() ? value.text : "";
                evidence = {setting.evidence()};
            }
        }
        if (present.empty() || finds_interface(backend, list, present)) {
            continue;
        }
        if (const std::optional<Basis> basis = use_of_backend(launch, backend)) {
            const Fix fix =
                evidence.empty()
                    ? Fix{fmt::format("unset {}", variable), false, "or name one that the node has"}
                    : Fix{fmt::format("# os.environ[\"{}\"] = ...", variable), false, "remove the line"};
            evidence.push_back({"node_has", join(present, " ")});
            return {{{setting_interface,
                      evidence.size() == 1 ? *basis : Basis::suspicion,
                      fmt::format("{}={} names no interface of this node", variable, shell_quote(list)),
                      evidence,
                      {fix}}}};
        }
    }
    return {};
}

// Some releases use sockets that have no path, and the latest find a shorter folder. Their files say which.
bool puts_sockets_in_tmpdir(const program::Interpreter& python) {
    for (const std::string& folder : python.path) {
        if (const auto connection = read_file(folder + "/multiprocessing/connection.py")) {
            return !contains(*connection, "\\0listener") &&
                   !contains(read_file(folder + "/multiprocessing/util.py").value_or(""), "_SUN_PATH_MAX");
        }
    }
    return false;
}

Findings find_long_tmpdir(const Launch& launch) {
    constexpr std::size_t longest =
        sizeof(sockaddr_un::sun_path) - sizeof("/pymp-12345678/listener-12345678");
    const Job& job = launch.job;
    std::string folder = launch.variable("TMPDIR");
    folder = folder.empty() ? "" : join_path(job.program.directory, folder);
    folder.erase(folder.find_last_not_of('/') + 1);
    // Python passes over a folder that it cannot write to.
    const bool is_usable = folder.size() > longest && !contains(folder, "/..") &&
                           (access(folder.c_str(), W_OK) == 0 || job.line.changes.touches(folder));
    if (!is_usable || !puts_sockets_in_tmpdir(launch.python) ||
        launch.code.mentions("TMPDIR tempfile.tempdir set_sharing_strategy")) {
        return {};
    }
    const auto loaders = loaders_with_workers(launch.code);
    if (loaders.empty()) {
        return {};
    }
    const auto& [call, workers] =
        *std::ranges::max_element(loaders, {}, [](const auto& one) { return one.first.certainty; });
    // Workers open the socket only to hand over a tensor, and a loader may yield text.
    const bool yields_tensors =
        !call.argument("collate_fn") &&
        launch.code.mentions(
            "torch.ones torch.zeros torch.rand torch.tensor Tensor from_numpy torchvision .backward(");
    Finding finding{setting_tmpdir,
                    proof_if(call.is_certain() && workers.is_literal && yields_tensors && exists(folder)),
                    fmt::format("TMPDIR has {} bytes, and a DataLoader's workers hang with more than {}",
                                folder.size(), longest),
                    {call.evidence(), {"tmpdir", folder}},
                    {{"export TMPDIR=/tmp", false, "or another short path, such as a link to the long one"}}};
    if (!runs_here(job)) {
        finding.cast_doubt("the site may give the job another TMPDIR");
    }
    return {{finding}};
}

const Inspection<Launch> of_absent_interface(setting_interface, find_absent_interface);
const Inspection<Launch> of_long_tmpdir(setting_tmpdir, find_long_tmpdir);

}  // namespace
}  // namespace torch_env::launch
