#include <algorithm>

#include "core/files.hpp"
#include "install/container.hpp"
#include "job/job.hpp"
#include "job/setup.hpp"
#include "libraries/module_advice.hpp"
#include "profile/purge_guard.hpp"
#include "program/from_folders.hpp"
#include "program/shebang.hpp"
#include "torch/forecast.hpp"
#include "torch/needs.hpp"

namespace torch_env {
namespace {

bool may_run_shell_commands(const Context& context, const program::Program& program) {
    const bool is_script = !program.path.empty() && program::has_shebang(program.path);
    return program.kind == program::Kind::unknown &&
           (is_script || program.interactive || program.name.ends_with("sh") ||
            context.request.task.step == slurm::Step::batch);
}

bool python_settings_differ(const Environment& before, const Environment& after) {
    const Patch changes = before.changes_to(after);
    return std::any_of(changes.begin(), changes.end(), [](const auto& change) {
        return change.first.starts_with("PYTHON") || change.first.starts_with("PYENV") ||
               change.first.starts_with("EBPYTHON");
    });
}

// Finds the program and its interpreter, and asks that only if its answer could have changed.
class Lookout {
  public:
    Lookout(Context& context, bool asks_python) : context_(context), asks_python_(asks_python) {}

    void look(Prepared& prepared) {
        const Request& request = context_.request;
        prepared.program = program::identify(request.command, prepared.environment, request.directory);
        if (install::has_image(prepared) && !prepared.environment.has("TORCH_ENV_IMAGE")) {
            return;  // the shims are about to take the host's Python out of the picture
        }
        const bool wants_hint =
            request.profile && (request.command.empty() ? request.is_auto()
                                                        : may_run_shell_commands(context_, prepared.program));
        const program::Program python =
            wants_hint ? program::python_on_path(prepared.environment, request.directory) : prepared.program;
        if (python.kind != program::Kind::python || !asks_python_) {
            prepared.interpreter.reset();
        } else if (!prepared.interpreter || python != python_ ||
                   python_settings_differ(asked_in_, prepared.environment) ||
                   (prepared.interpreter->failure && asked_in_ != prepared.environment)) {
            // Before the queue, only the script's own commands are worth starting an interpreter for.
            const bool folders_will_do =
                wants_hint && request.task.step == slurm::Step::batch && request.task.job_id.empty();
            prepared.interpreter =
                folders_will_do ? from_folders(python, prepared.environment) : std::nullopt;
            if (!prepared.interpreter) {
                prepared.interpreter = program::ask_interpreter(
                    python, prepared.environment, request.deadline.capped(request.deadline.left() / 4),
                    [&] { wants_hint ? void() : read_ahead(python, prepared.environment); });
            }
            asked_in_ = prepared.environment;
        }
        python_ = python;
    }

    std::optional<torch::Installation> torch(const Prepared& prepared) const {
        if (!prepared.interpreter || !prepared.interpreter->torch) {
            return std::nullopt;
        }
        const auto installation = torch::installation_of(python_, *prepared.interpreter);
        return installation ? std::optional(*installation) : std::nullopt;
    }

    const program::Program& python() const { return python_; }

  private:
    std::optional<program::Interpreter> from_folders(const program::Program& python,
                                                     const Environment& environment) const {
        return program::interpreter_from_folders(python, environment,
                                                 loader::machine_name(context_.system.host().machine));
    }

    // Starting Python takes as long as reading torch's libraries, so those of the likeliest torch are read
    // into the system's cache meanwhile. Nothing is concluded from this.
    void read_ahead(const program::Program& python, const Environment& environment) const {
        const auto likely =
            context_.policy(false).mode == Mode::off ? std::nullopt : from_folders(python, environment);
        if (const auto torch = likely ? torch::installation_of(python, *likely) : failure(Error{})) {
            torch::forecast(context_.system, *torch, {}, python.environment(environment));
        }
    }

    Context& context_;
    bool asks_python_;
    program::Program python_;
    Environment asked_in_;
};

tl::expected<profile::Profile, Finding> profile_of_torch(Context& context, const torch::Installation& torch,
                                                         const program::Interpreter& interpreter) {
    const bool has_npu =
        interpreter.distribution("torch-npu") != nullptr && torch.build.platform.stack == Stack::cpu;
    const Platform platform = has_npu ? Platform{Stack::cann, ""} : torch.build.platform;
    // The torch itself vouches for a release that our tables may lack.
    auto found = profile::find_profile(context.lua, has_npu ? "cann" : platform.profile_name(),
                                       context.request.task.partition);
    if (found) {
        return *found;
    }
    return context.find_profile("cpu").map([&platform](profile::Profile bare) {
        return profile::Profile{
            .name = platform.profile_name(), .platform = platform, .base = std::move(bare.base)};
    });
}

// An extension needs the libstdc++ of the gcc that it was built with, which may be newer than torch's.
std::optional<Version> glibcxx_of_imports(loader::System& system, const program::Script& script) {
    std::optional<Version> highest;
    for (const program::Import& import : script.imports) {
        for (const std::string& file : import.extensions) {
            highest = std::max(highest, system.file(file).highest_version_needed("GLIBCXX"));
        }
    }
    return highest;
}

profile::Wants wants_of(Context& context, const Prepared& prepared,
                        const std::optional<torch::Installation>& torch) {
    const profile::Profile& profile = *prepared.profile;
    profile::Wants wants{profile.glibcxx, true, std::nullopt,
                         may_run_shell_commands(context, prepared.program)};
    if (!torch) {
        return wants;
    }
    const torch::Needs needs =
        torch::needs_of(context.system, *torch, prepared.program.environment(context.incoming));
    const bool same_cuda = torch->build.platform.version().part(0) == profile.platform.version().part(0);
    wants.cudnn_version = same_cuda ? needs.cudnn : std::nullopt;
    // A hint narrows nothing: the script may activate another environment.
    if (prepared.own_interpreter() != nullptr) {
        wants.cudnn = needs.cudnn.has_value();
        wants.glibcxx = needs.glibcxx;
        const auto of_packages = glibcxx_of_imports(context.system, prepared.interpreter->script);
        wants.glibcxx_of_packages = needs.glibcxx && of_packages > needs.glibcxx ? of_packages : std::nullopt;
    } else {
        wants.glibcxx = std::max(wants.glibcxx, needs.glibcxx);
    }
    return wants;
}

// The variables that the profile sets outside its modules. The user's own values stay.
Environment with_settings(const Context& context, const profile::Profile& profile,
                          const profile::Choice& choice) {
    Environment environment = choice.environment;
    // A module that a script loaded after a purge may count on folders that only the guard had put back.
    if (profile::purge_guard::is_active(context.incoming)) {
        context.earlier.restore_folders(environment);
    }
    profile::prepend_library_folders(environment, choice.library_folders);
    for (const auto& [name, value] : profile.variables) {
        if (!context.incoming.has(name)) {
            environment.set(name, value);
        }
    }
    if (!profile.image.empty()) {
        install::put_shims_on_path(profile, environment);
    }
    profile::Record record{.profile = profile.name,
                           .modules = choice.ours,
                           .folders = context.earlier.folders,
                           .on_submit_host = context.request.task.in_salloc_shell};
    record.add_folders(context.incoming, choice.environment);
    record.add_edits(choice.environment, environment);
    record.write(environment);
    environment.set("TORCH_ENV_PROFILE", profile.name);
    if (!context.request.config.empty()) {
        environment.set("TORCH_ENV_CONFIG", context.request.config);
    }
    return environment;
}

void give_up(Prepared& prepared, const Finding& finding) {
    prepared.findings = {{finding}, {}};
    prepared.usable = false;
}

void load(Context& context, Prepared& prepared, bool for_real) {
    profile::Profile& profile = *prepared.profile;
    if (!profile.image.empty() && !profile.modules) {
        profile.modules = install::modules_for_image(context);
    }
    const Result<profile::Choice> choice =
        context.chooser().choose(profile, prepared.wants, context.earlier, for_real);
    if (!choice) {
        return give_up(prepared, site_mistake(choice.error().message));
    }
    prepared.environment = with_settings(context, profile, *choice);
    prepared.modules = choice->modules;
    prepared.has_toolkit = choice->has_toolkit;
    prepared.is_pinned = choice->is_pinned;
    prepared.withheld = choice->withheld;
    prepared.loaded = choice->modules;
    prepared.loaded.insert(prepared.loaded.end(), choice->scripts.begin(), choice->scripts.end());
    std::erase_if(prepared.loaded, [&](const std::string& name) {
        return contains(context.incoming.list("LOADEDMODULES"), name) ||
               (contains(choice->scripts, name) && contains(context.earlier.modules, name));
    });
    prepared.findings = check_modules(*choice, context.site->file);
}

// No job is refused over a load that we could have made.
void add_cures(Context& context, Prepared& prepared, const program::Program& python,
               const torch::Installation& torch, bool for_real) {
    constexpr int most_faults = 3;
    for (int fault = 0; fault < most_faults && prepared.usable && !prepared.is_pinned; ++fault) {
        Strings cures = libraries::curing_modules(context, prepared, python, torch);
        std::erase_if(cures, [&](const std::string& name) { return contains(prepared.wants.cures, name); });
        if (cures.empty()) {
            return;
        }
        std::ranges::copy(cures, std::back_inserter(prepared.wants.cures));
        load(context, prepared, for_real);
    }
}

// `chosen_for` is the folder of the torch that the modules were last chosen for.
void suit_torch(Context& context, Prepared& prepared, Lookout& lookout,
                std::optional<std::string>& chosen_for, bool for_real) {
    for (int round = 0; round < 2 && prepared.usable && context.request.profile; ++round) {
        const auto torch = lookout.torch(prepared);
        const std::string folder = torch ? torch->build.folder : "";
        if (context.request.is_auto() && torch) {
            prepared.profile = profile_of_torch(context, *torch, *prepared.interpreter).value();
        }
        if (chosen_for == folder || !prepared.profile) {
            break;
        }
        chosen_for = folder;
        prepared.wants = wants_of(context, prepared, torch);
        load(context, prepared, for_real);
        lookout.look(prepared);
    }
    if (const auto torch = prepared.profile ? lookout.torch(prepared) : std::nullopt) {
        add_cures(context, prepared, lookout.python(), *torch, for_real);
    }
}

Prepared look_and_load(Context& context, bool asks_python) {
    Prepared prepared{.environment = context.incoming};
    Lookout lookout(context, asks_python);
    if (!context.site) {
        give_up(prepared, site_mistake(context.site.error().message));
    } else if (context.request.profile && !context.request.is_auto()) {
        const auto named = context.find_profile(*context.request.profile);
        named ? void(prepared.profile = *named) : give_up(prepared, named.error());
    }
    lookout.look(prepared);

    std::optional<std::string> chosen_for;
    suit_torch(context, prepared, lookout, chosen_for, false);
    // Where the preview withheld nothing, it is the load.
    if (context.request.runs && prepared.usable && prepared.withheld.anything) {
        load(context, prepared, true);
        lookout.look(prepared);
        suit_torch(context, prepared, lookout, chosen_for, true);
    }

    if (prepared.profile && (!context.request.is_auto() || prepared.own_interpreter() != nullptr)) {
        prepared.platform = prepared.profile->platform;
    } else if (context.request.is_auto() && !prepared.profile) {
        prepared.findings.not_checked.push_back(
            {"profile", "auto found no torch, so no modules were loaded"});
    }
    return prepared;
}

}  // namespace

Prepared load_modules(Context& context) {
    return look_and_load(context, true);
}

Prepared load_modules_blindly(Context& context) {
    return look_and_load(context, false);
}

void suit_command(Context& context, Prepared& prepared, const Prepared& of_command) {
    prepared.interpreter = of_command.interpreter;
    const program::Interpreter* const python = of_command.own_interpreter();
    const auto torch =
        python != nullptr ? torch::installation_of(of_command.program, *python) : failure(Error{});
    if (torch && context.request.is_auto()) {
        prepared.profile = profile_of_torch(context, *torch, *python).value();
        prepared.wants = wants_of(context, prepared, *torch);
        load(context, prepared, context.request.runs);
    }
    if (torch && prepared.profile) {
        add_cures(context, prepared, of_command.program, *torch, context.request.runs);
    }
}

}  // namespace torch_env
