#include "container/invocation.hpp"

#include <algorithm>
#include <cctype>

#include "core/files.hpp"

namespace torch_env::container {
namespace {

constexpr std::string_view options_with_value =
    "add-caps app apply-cgroups authfile bind blkio-weight blkio-weight-device cdi-dirs containlibs "
    "cpu-shares cpus cpuset-cpus cpuset-mems cwd data device dmtcp-launch dmtcp-restart dns docker-host "
    "docker-password docker-username drop-caps env env-file fusemount home hostname memory "
    "memory-reservation memory-swap mount netns-path network network-args no-env no-mount overlay pem-path "
    "pids-limit proot pwd runscript-timeout scratch security shell tmpdir workdir";
constexpr std::string_view switches =
    "allow-setuid cleanenv compat compat32 contain containall disable-cache docker-login fakeroot "
    "ignore-fakeroot-command ignore-subuid ignore-userns intel-hpu ipc keep-layers keep-privs net no-compat "
    "no-eval no-home no-https no-init no-nv no-oci no-pid no-privs no-rocm no-setgroups no-tmp-sandbox "
    "no-umask nohttps nv nvccli oci oom-kill-disable passphrase pid rocm sharens sif-fuse tmp-sandbox "
    "underlay unsquash userns uts writable writable-tmpfs";
constexpr std::string_view letters_with_value = "BHosSW";
constexpr std::string_view letter_switches = "ecCfinpuw";
constexpr std::string_view long_names =
    "Bbind Hhome ooverlay sshell Sscratch Wworkdir ecleanenv ccontain Ccontainall ffakeroot iipc nnet ppid "
    "uuserns wwritable";

// How many words an option takes, itself included; 0 if it is new to us.
std::size_t length_of(const std::string& word) {
    if (word.starts_with("--")) {
        if (contains(word, "=") || is_one_of(word.substr(2), switches)) {
            return 1;
        }
        return is_one_of(word.substr(2), options_with_value) ? 2 : 0;
    }
    const std::size_t letter = word.find_first_not_of(letter_switches, 1);
    if (letter == std::string::npos) {
        return 1;
    }
    return !contains(letters_with_value, word.substr(letter, 1)) ? 0 : letter + 1 == word.size() ? 2 : 1;
}

// `next` is the word after, if that is its value.
void add_settings(const std::string& word, const std::string& next, std::vector<Option>& settings) {
    if (word.starts_with("--")) {
        const std::size_t equals = std::min(word.find('='), word.size());
        settings.push_back(
            {word.substr(2, equals - 2), equals < word.size() ? word.substr(equals + 1) : next});
        return;
    }
    for (std::size_t at = 1; at < word.size(); ++at) {
        const Strings names = split(long_names, ' ');
        const auto entry =
            std::ranges::find(names, word[at], [](const std::string& name) { return name[0]; });
        settings.push_back({entry->substr(1), ""});
        if (contains(letters_with_value, word.substr(at, 1))) {
            const std::string rest = word.substr(at + 1);
            settings.back().value = rest.empty() ? next : rest.substr(rest.starts_with('=') ? 1 : 0);
            return;
        }
    }
}

bool is_on(const std::string& value) {
    return !value.empty() && !is_one_of(to_lower(value), "0 f false no");
}

bool is_switched_on(const std::string& name, const Invocation& invocation, const Environment& environment) {
    std::string variable = replace_all(name, "-", "_");
    std::ranges::transform(variable, variable.begin(),
                           [](unsigned char letter) { return std::toupper(letter); });
    return contains(invocation.options, "--" + name) ||
           contains(invocation.options, fmt::format("--{}=true", name)) ||
           is_on(environment.get("APPTAINER_" + variable)) ||
           is_on(environment.get("SINGULARITY_" + variable));
}

// Packages keep it in /etc, and every other build under its own prefix.
std::string site_configuration(const Invocation& invocation, const std::string& runtime,
                               const Environment& environment) {
    Strings files{invocation.config, environment.get("APPTAINER_CONFIG_FILE"),
                  environment.get("SINGULARITY_CONFIG_FILE")};
    for (const std::string& prefix :
         {parent_path(parent_path(runtime)), std::string("/"), std::string("/usr/local")}) {
        for (const std::string& name :
             {file_name(runtime), std::string("apptainer"), std::string("singularity")}) {
            files.push_back(join_path(prefix, fmt::format("etc/{}/{}.conf", name, name)));
        }
    }
    for (const std::string& file : files) {
        if (auto text = read_file(file)) {
            return std::move(*text);
        }
    }
    return "";
}

}  // namespace

bool Invocation::names_a_file() const {
    const std::size_t colon = image.find(':');
    return !image.empty() && (colon == std::string::npos || image.find('/') < colon);
}

std::optional<Invocation> read_invocation(const Strings& arguments) {
    Invocation invocation;
    std::size_t next = 0;
    for (; next < arguments.size() && arguments[next].starts_with('-'); ++next) {
        if ((arguments[next] == "-c" || arguments[next] == "--config") && next + 1 < arguments.size()) {
            invocation.config = arguments[++next];
        } else if (arguments[next].starts_with("--config=")) {
            invocation.config = arguments[next].substr(arguments[next].find('=') + 1);
        }
    }
    if (next == arguments.size() || !is_one_of(arguments[next], "exec run shell")) {
        return std::nullopt;
    }
    invocation.verb = arguments[next++];
    while (next < arguments.size() && arguments[next].starts_with('-')) {
        const std::size_t length = length_of(arguments[next]);
        if (length == 0) {
            // Any later word may still be an option of the runtime's.
            invocation.options.insert(invocation.options.end(), arguments.begin() + static_cast<long>(next),
                                      arguments.end());
            return invocation;
        }
        invocation.options.push_back(arguments[next]);
        add_settings(arguments[next], length == 2 && next + 1 < arguments.size() ? arguments[next + 1] : "",
                     invocation.settings);
        next += length;
    }
    if (next < arguments.size()) {
        invocation.image = arguments[next];
        invocation.command.assign(arguments.begin() + static_cast<long>(next) + 1, arguments.end());
    }
    return invocation;
}

bool passes_gpus(const std::string& vendor, const Invocation& invocation, const std::string& runtime,
                 const Environment& environment) {
    const auto is_device = [](const std::string& option) { return option.starts_with("--device"); };
    // An instance got its devices when it was started.
    if (invocation.image.starts_with("instance:") || std::ranges::any_of(invocation.options, is_device) ||
        is_switched_on(vendor, invocation, environment) ||
        (vendor == "nv" && is_switched_on("nvccli", invocation, environment))) {
        return true;
    }
    if (is_switched_on("no-" + vendor, invocation, environment) ||
        is_switched_on(vendor + "-off", invocation, environment)) {
        return false;
    }
    const std::string program = real_path(runtime).value_or(runtime);
    const std::string head = to_lower(read_file(program, std::size_t{16} << 10U).value_or(""));
    if (head.starts_with("#!") &&
        (contains(head, "--" + vendor) || contains(head, fmt::format("_{}=", vendor)))) {
        return true;
    }
    return std::ranges::any_of(split_lines(site_configuration(invocation, program, environment)),
                               [&vendor](const std::string& line) {
                                   return join(split(to_lower(trim(line)), ' '), "") ==
                                          fmt::format("alwaysuse{}=yes", vendor);
                               });
}

}  // namespace torch_env::container
