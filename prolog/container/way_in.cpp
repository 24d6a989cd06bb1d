#include "container/way_in.hpp"

#include <unistd.h>

#include <algorithm>

#include "container/image_scripts.hpp"
#include "core/files.hpp"
#include "core/ownership.hpp"
#include "program/python_line.hpp"
#include "program/shebang.hpp"

namespace torch_env::container {
namespace {

// Those that change which files and variables Python finds.
constexpr std::string_view kept_options =
    "cleanenv compat contain containall cwd home no-eval no-home no-mount pwd unsquash userns";
// Those that do not. The rest write files, run programs or change the image.
constexpr std::string_view dropped_options =
    "cpus cpuset-cpus cpuset-mems disable-cache dns hostname ipc memory net network network-args no-https "
    "no-init no-nv no-pid no-privs no-rocm no-umask nv nvccli pid rocm tmpdir uts workdir writable "
    "writable-tmpfs";
constexpr std::string_view unfollowed_variables =
    "APP APPNAME ENV_FILE FAKEROOT FUSESPEC OCI OVERLAY OVERLAYIMAGE SCRATCH SCRATCHDIR";

// Only what the shell has built in, since the image may have no other program. Fields end with a NUL.
constexpr std::string_view locating_script = R"sh(
path=$(command -v "$1"); first= second=
[ ! -f "$path" ] || { IFS= read -r first; IFS= read -r second; } <"$path"
printf '\0torch-env\0%s\0%s\0%.500s\n%.500s\n\0' "$PWD" "$path" "$first" "$second"
IFS=:; set -f
for folder in $PYTHONPATH; do [ -e "$folder" ] || printf '%s\0' "$folder"; done
)sh";

bool runs_command(const std::string& value) {
    return contains(value, "$(") || contains(value, "`");
}

// Of a variable in the container, where libraries are not judged.
bool steers_search(const std::string& name) {
    return (contains(name, "PATH") && !contains(name, "LIBRARY_PATH")) || contains(name, "PYTHON");
}

tl::unexpected<Error> not_followed(const std::string& what) {
    return failure(ErrorKind::other, "the container's {} is not followed", what);
}

// SOURCE[:DESTINATION[:OPTIONS]], with commas between.
Result<void> add_binds(const std::string& list, const Surroundings& around, WayIn& way) {
    for (const std::string& entry : split(list, ',')) {
        const Strings parts = split(entry, ':', Empty::keep);
        const std::string source = join_path(around.directory, parts[0]);
        if (is_one_of(entry, "ro rw")) {
            continue;
        }
        const bool is_known = around.is_known(parts[0]);
        const std::string destination = parts.size() > 1 && !parts[1].empty() ? parts[1] : source;
        if (contains(entry, "image-src") || !around.is_known(destination) ||
            is_inside(destination, "/.singularity.d")) {
            return not_followed("bind");
        }
        const bool is_there = is_known && exists(source);
        way.binds.push_back({is_there ? source : "", destination});
        if (is_there) {
            way.runtime_line.push_back(fmt::format("--bind={}:{}:ro", source, destination));
        }
    }
    return {};
}

Result<void> add_mount(const std::string& mount, const Surroundings& around, WayIn& way) {
    std::string source;
    std::string destination;
    for (const std::string& field : split(mount, ',')) {
        const std::string key = field.substr(0, field.find('='));
        const std::string value = field.substr(std::min(key.size() + 1, field.size()));
        if (is_one_of(key, "source src")) {
            source = value;
        } else if (is_one_of(key, "destination dst target")) {
            destination = value;
        } else if (!is_one_of(key, "type ro readonly")) {
            return not_followed("--mount");
        }
    }
    return add_binds(fmt::format("{}:{}", source, destination), around, way);
}

// Other users can read the runtime's arguments, so the values go by the environment.
Result<void> add_variables(const std::string& list, const Surroundings& around, WayIn& way) {
    const Strings entries = std::ranges::count(list, '=') > 1 ? split(list, ',') : Strings{list};
    for (const std::string& entry : entries) {
        const std::string name = entry.substr(0, entry.find('='));
        const bool matters = steers_search(name) || name == "HOME";
        if (name == entry || contains(entry, "\"") || !around.is_known(matters ? entry : name)) {
            return not_followed("--env");
        }
        way.set(name, entry.substr(name.size() + 1));
    }
    return {};
}

// A lock on a file that the job writes to could keep another job of the user's from starting.
Result<void> add_overlays(const std::string& list, const Surroundings& around, WayIn& way) {
    for (const std::string& entry : split(list, ',')) {
        const std::string path = join_path(around.directory, entry.substr(0, entry.find(':')));
        if (!around.is_known(entry) || around.may_change(path) || !exists(path)) {
            return failure(ErrorKind::other, "the overlay is not a file that exists already");
        }
        if (!entry.ends_with(":ro") && !is_directory(path) && read_file(path, 4) != "hsqs") {
            return not_followed("--overlay without :ro");
        }
        if (Result<void> plain = check_overlay(path, around.runtime, around.environment, around.deadline);
            !plain) {
            return plain;
        }
        way.overlays.push_back(path);
        way.runtime_line.push_back(fmt::format("--overlay={}:ro", path));
    }
    return {};
}

Result<void> add_option(const Option& option, const Surroundings& around, WayIn& way) {
    const auto& [name, value] = option;
    if (name == "bind") {
        return add_binds(value, around, way);
    }
    if (name == "mount") {
        return add_mount(value, around, way);
    }
    if (name == "overlay") {
        return add_overlays(value, around, way);
    }
    if (name == "env") {
        return add_variables(value, around, way);
    }
    if (is_one_of(name, dropped_options)) {
        return {};
    }
    const std::string file = join_path(around.directory, value);
    const bool is_plain_settings = name == "env-file" && is_plain_file(file) && !around.may_change(file) &&
                                   only_sets_variables(read_file(file).value_or("`"));
    if (!around.is_known(value) || (!is_plain_settings && !is_one_of(name, kept_options))) {
        return not_followed("--" + name);
    }
    way.runtime_line.push_back(fmt::format("--{}{}{}", name, value.empty() ? "" : "=", value));
    return {};
}

// The runtimes take each option from a variable too.
Result<void> follow_variables(const Surroundings& around, WayIn& way) {
    for (const auto& [name, value] : around.environment.variables()) {
        const bool is_for_runtime = name.starts_with("APPTAINER_") || name.starts_with("SINGULARITY_");
        const std::string option = is_for_runtime ? name.substr(name.find('_') + 1) : "";
        const bool steers = contains(name, "PYTHON") || (contains(name, "ENV_") && steers_search(name));
        if ((is_one_of(option, unfollowed_variables) && !value.empty()) ||
            (steers && !around.is_known(value))) {
            return not_followed(name);
        }
        Result<void> added = is_one_of(option, "BIND BINDPATH") ? add_binds(value, around, way)
                             : option == "MOUNT"                ? add_mount(value, around, way)
                                                                : Result<void>{};
        if (!added) {
            return added;
        }
        if (is_one_of(option, "BIND BINDPATH MOUNT NV NVCCLI ROCM WORKDIR WRITABLE") ||
            name.starts_with("BASH_FUNC_")) {
            way.environment.unset(name);
        }
    }
    for (const char* runtime : {"APPTAINER_", "SINGULARITY_"}) {
        for (const char* folder : {"CACHEDIR", "CONFIGDIR", "TMPDIR"}) {
            way.environment.set(fmt::format("{}{}", runtime, folder), around.scratch);
        }
    }
    way.environment.set("PWD", around.directory);
    return {};
}

// The runtime sources these as it enters. A site's image may run the site's commands, as its modules may.
Result<void> check_scripts(const ImageScripts& scripts, const WayIn& way) {
    const bool is_the_sites = getuid() != 0 && !is_users_own(way.image);
    for (const auto& [name, text] : scripts.environment) {
        const bool may_reach_user = contains(text, "HOME") || contains(text, "~") || contains(text, "PWD");
        if (!only_sets_variables(text) && (!is_the_sites || may_reach_user)) {
            return failure(ErrorKind::other, "the image's {} has commands, which run only in the job", name);
        }
        if (contains(text, "SLURM")) {
            return failure(ErrorKind::other, "the image's {} may act otherwise inside a job", name);
        }
    }
    for (const auto& [name, value] : way.environment.variables()) {
        if ((name.starts_with("APPTAINERENV_") || name.starts_with("SINGULARITYENV_")) &&
            runs_command(value)) {
            return not_followed(name);
        }
    }
    return {};
}

struct Lookup {
    std::string directory;
    std::string path;  // empty: not found
    std::string head;
    Strings unseen;
};

Result<Lookup> look_up(const WayIn& way, const std::string& name, Deadline deadline) {
    ProcessRequest request{way.runtime_line, way.environment, way.environment.get("PWD")};
    request.arguments.insert(request.arguments.end(),
                             {"/bin/sh", "-c", std::string(locating_script), "sh", name});
    const Result<ProcessOutcome> outcome = run_process(request, deadline);
    const Strings fields = split(outcome ? outcome->output : "", '\0', Empty::keep);
    const auto mark = std::ranges::find(fields, "torch-env");
    if (!outcome || !outcome->succeeded() || fields.end() - mark < 5) {
        return not_started(outcome);
    }
    return Lookup{mark[1], mark[2], mark[3], {mark + 4, fields.end() - 1}};
}

}  // namespace

tl::unexpected<Error> not_started(const Result<ProcessOutcome>& outcome) {
    return failure(ErrorKind::other, "the container {} on this host",
                   outcome && outcome->timed_out ? "takes too long to start" : "does not start");
}

void WayIn::set(const std::string& name, const std::string& value) {
    environment.set("APPTAINERENV_" + name, value);
    environment.set("SINGULARITYENV_" + name, value);
}

Result<WayIn> find_way_in(const Invocation& invocation, const Surroundings& around) {
    WayIn way{{around.runtime, "--quiet", "exec"},
              around.environment,
              join_path(around.directory, invocation.image)};
    if (!invocation.names_a_file() || !around.is_known(invocation.image) || around.may_change(way.image) ||
        !exists(way.image)) {
        return failure(ErrorKind::other, "the image is not a file that exists already");
    }
    if (!around.is_known(around.directory)) {
        return not_followed("folder");
    }
    if (!invocation.config.empty()) {
        return not_followed("--config");
    }
    if (read_file(around.runtime, 2) == "#!" && (getuid() == 0 || is_users_own(around.runtime))) {
        return failure(ErrorKind::other, "{} is a script of your own, which is never run", around.runtime);
    }
    Result<void> followed = follow_variables(around, way);
    for (const Option& option : invocation.settings) {
        followed = followed ? add_option(option, around, way) : followed;
    }
    const Result<ImageScripts> scripts = followed.and_then([&] {
        return read_image_scripts(way.image, around.runtime, around.environment, around.scratch,
                                  around.deadline);
    });
    if (const Result<void> safe =
            scripts.and_then([&](const ImageScripts& read) { return check_scripts(read, way); });
        !safe) {
        return failure(safe.error());
    }
    const auto command = invocation.verb == "run"
                             ? command_of_runscript(scripts->runscript, invocation.command)
                             : invocation.command;
    if (!command || command->empty()) {
        return not_followed("runscript");
    }
    way.command = *command;
    way.runtime_line.insert(way.runtime_line.end(),
                            {fmt::format("--bind={0}:{0}:ro", shared_file("python")), way.image});
    return way;
}

Result<std::optional<Located>> locate(const WayIn& way, const Surroundings& around) {
    const auto& is_fixed = around.is_known;
    const Strings& command = way.command;
    if (!is_fixed(command.front())) {
        return not_followed("command");
    }
    if (is_one_of(file_name(command.front()), "sh bash")) {
        return std::nullopt;
    }
    const Result<Lookup> found = look_up(way, command.front(), around.deadline);
    if (!found) {
        return failure(found.error());
    }
    program::Program program{.name = command.front(), .path = found->path, .directory = found->directory};
    const std::string name = file_name(program.name);
    // The words that start Python, with the interpreter first.
    Strings words = program::shebang_words(found->head, found->path);
    if (!words.empty() && file_name(words.front()) == "env") {
        words.erase(words.begin());
    }
    const bool is_python = program::is_python_name(name);
    if (found->path.empty() ? !program::is_python_command(name)
        : is_python         ? !words.empty()
                            : words.empty() || !program::is_python_name(file_name(words.front()))) {
        return std::nullopt;
    }
    if (found->path.empty()) {
        program.kind = program::Kind::not_found;
        program.fault = program::Fault::missing;
        program.reason = fmt::format("the image has no {}", program.name);
        return Located{program, found->unseen};
    }
    words.push_back(found->path);
    words.insert(words.end(), command.begin() + 1, command.end());
    program.kind = program::Kind::python;
    program.interpreter = words.front();
    program::read_python_arguments({words.begin() + 1, words.end()}, program);
    program.launcher = program::find_launcher(program.target, way.environment);
    if (!is_fixed(program.target.text) || !is_fixed(program.python_code().text) ||
        !std::ranges::all_of(program.flags, is_fixed)) {
        return failure(ErrorKind::other,
                       "what Python runs in the container is known only when the script does");
    }
    program.container = {way.runtime_line.front(), {way.runtime_line.begin() + 1, way.runtime_line.end()}};
    return Located{program, found->unseen};
}

}  // namespace torch_env::container
