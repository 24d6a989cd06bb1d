#include "cli/shared_options.hpp"

#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "devices/preflight.hpp"
#include "report/catalog.hpp"
#include "report/json.hpp"
#include "slurm/plugstack.hpp"

namespace torch_env::cli {
namespace {

std::string short_host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return split(name.data(), '.', Empty::keep).front();
}

// The absolute path that an option names, or nothing if the option was not given.
Result<std::string> existing_path(const Arguments& arguments, const std::string& option, bool directory) {
    const std::string path = arguments.get(option);
    if (arguments.has(option) && (!exists(path) || is_directory(path) != directory)) {
        return failure(ErrorKind::missing, "--{}: there is no {}{}'", option,
                       directory ? "folder '" : "file '", path);
    }
    return path.empty() ? path : join_path(working_directory(), path);
}

// `spell` gives an option's name as the user typed it.
Result<void> read_job_options(const Arguments& arguments, Request& request,
                              const std::function<std::string(const std::string&)>& spell) {
    if (arguments.has("env") && to_lower(trim(arguments.get("env"))) != "none") {
        request.profile = arguments.get("env");
    }
    request.mode = parse_mode(trim(arguments.get("mode")));
    if (arguments.has("mode") && !request.mode) {
        return failure(ErrorKind::invalid, "{} takes enforce, warn or off, not '{}'", spell("mode"),
                       arguments.get("mode"));
    }
    const std::string bind = arguments.has("bind") ? to_lower(trim(arguments.get("bind"))) : "auto";
    if (bind != "auto" && bind != "off") {
        return failure(ErrorKind::invalid, "{} takes auto or off, not '{}'", spell("bind"),
                       arguments.get("bind"));
    }
    request.bind = bind == "auto";
    request.distributed = arguments.has("dist");
    if (arguments.has("preflight")) {
        // Slurm passes a missing value on as "(null)".
        const std::string value(trim(arguments.get("preflight")));
        const auto seconds = value.empty() || value == "(null)" ? devices::default_preflight.count()
                                                                : parse_integer(value).value_or(-1);
        if (seconds < 0 || seconds > protocol::longest_deadline) {
            return failure(ErrorKind::invalid,
                           "{} takes a number of seconds from 0, for none, to {}, not '{}'",
                           spell("preflight"), protocol::longest_deadline, value);
        }
        request.preflight = std::chrono::seconds(seconds);
    }
    const Result<Strings> skips = report::parse_skips(arguments.get("skip"));
    if (!skips) {
        return failure(ErrorKind::invalid, "{}: {}", spell("skip"), skips.error().message);
    }
    request.skips = *skips;
    return {};
}

Result<Request> make_request(const Arguments& arguments) {
    Request request;
    const Result<void> read =
        read_job_options(arguments, request, [](const std::string& name) { return "--" + name; });
    if (!read) {
        return failure(read.error());
    }
    const std::array paths = {existing_path(arguments, "config", false),
                              existing_path(arguments, "topology", false),
                              existing_path(arguments, "sysroot", true)};
    for (const Result<std::string>& path : paths) {
        if (!path) {
            return failure(path.error());
        }
    }
    request.build = arguments.has("build");
    request.command = arguments.words;
    request.environment = Environment::of_this_process();
    request.directory = working_directory();
    // Inside a job, the file that the plugin used.
    request.config = paths[0]->empty() ? request.environment.get("TORCH_ENV_CONFIG") : *paths[0];
    const slurm::PluginLine plugin = slurm::line_of_plugin(request.environment);
    if (request.config.empty()) {
        request.config = plugin.config();
    }
    request.default_mode = plugin.mode().value_or(Mode::enforce);
    request.source = {*paths[1], *paths[2]};
    request.task = slurm::read_task(request.environment);
    if (request.task.node.empty()) {
        request.task.node = short_host_name();
    }
    if (arguments.has("partition")) {
        request.task.partition = arguments.get("partition");
    }
    return request;
}

}  // namespace

std::vector<Option> shared_options(const Strings& names, std::vector<Option> own) {
    const std::vector<Option> all = {
        {"env", "NAME", "the profile: cu121, cpu, auto... (see `torch-env list`), or an environment"},
        {"mode", "enforce|warn|off", "refuse, only report, or check nothing (default: the site's)"},
        {"skip", "LIST", "leave out these checks, by id or by group"},
        {"bind", "auto|off", "bind to cores near the accelerator"},
        {"dist", "", "in an srun step, set the variables of torch.distributed"},
        {"preflight", "SECONDS", "first run a kernel on the device, and one all-reduce across an srun step"},
        {"build", "", "for compiling against torch: choose the compilers and the GPU architectures"},
        {"partition", "NAME", "use the site's settings for this partition"},
        {"config", "FILE", "the site's configuration"},
        {"topology", "FILE.xml", "another node's hwloc topology"},
        {"sysroot", "DIR", "a copy of another node's /dev, /proc, /sys and driver files"},
        {"json", "", "print JSON on standard output"},
    };
    std::ranges::copy_if(all, std::back_inserter(own),
                         [&names](const Option& option) { return contains(names, option.name); });
    return own;
}

Result<void> read_plugin_options(const std::map<std::string, std::string>& options, Request& request) {
    Arguments arguments;
    for (const auto& [name, value] : options) {
        if (name.starts_with("torch-")) {
            arguments.values[name == "torch-check" ? "mode" : name.substr(name.find('-') + 1)] = value;
        }
    }
    return read_job_options(arguments, request, [&](const std::string& option) {
        const std::string name = option == "mode" ? "check" : option;
        for (const auto& [variable, value] : request.environment.variables()) {
            if (is_one_of(variable.substr(0, variable.find('_')), "SBATCH SALLOC SLURM") &&
                to_lower(variable.substr(variable.find('_') + 1)) == "torch_" + name &&
                value == arguments.get(option)) {
                return variable;
            }
        }
        return "--torch-" + name;
    });
}

std::function<int(const Arguments&)> with_request(int (*run)(const Arguments&, Request)) {
    return [run](const Arguments& arguments) {
        Result<Request> request = make_request(arguments);
        return request ? run(arguments, std::move(*request)) : usage_error(request.error().message);
    };
}

report::Setting command_setting(const Request& request) {
    return {request.command.empty() ? "a job" : "this command", request.task.node,
            request.environment.get("HOME"), "--skip=", "--mode=warn"};
}

int stop_for(const Finding& finding, const Arguments& arguments) {
    const Verdict verdict = decide({{finding}, {}}, {});
    if (arguments.has("json")) {
        print_output(report::json_text(report::verdict_json(verdict)));
    }
    print_report(report::finding_text(finding));
    return verdict.exit_code();
}

}  // namespace torch_env::cli
