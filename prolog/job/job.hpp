// One command on one machine: what was asked, and what pipeline::prepare has made of it.
#pragma once

#include <memory>

#include "batch/reading.hpp"
#include "job/session.hpp"
#include "profile/chooser.hpp"
#include "profile/record.hpp"
#include "program/interpreter.hpp"

namespace torch_env {

// How LD_LIBRARY_PATH was adjusted so that our modules displace none of torch's own libraries.
struct Adjustment {
    Environment before;
    Strings put_first;
    Strings dropped;
};

struct Job {
    // Nothing is loaded or asked yet.
    Job(Session& its_session, Machine& its_machine, Request asked);
    // Not inline, since they are large and nearly every unit would compile them.
    Job(const Job& other);
    Job(Job&& other) noexcept;
    Job& operator=(const Job& other);
    Job& operator=(Job&& other) noexcept;
    ~Job();

    Session* session;
    Machine* machine;
    Request request;
    profile::Record earlier;  // what an outer step did
    Environment incoming;  // the request's, less that step's own edits, and with a named environment active
    Findings of_activation;

    Environment environment;  // that the command gets
    std::optional<Adjustment> adjustment;
    Findings findings;   // met while preparing it
    bool usable = true;  // false when the profile or the site's file is at fault: nothing more can be judged

    std::optional<profile::Profile> profile;
    profile::Wants wants;
    Strings modules;                       // the profile's
    Strings loaded;                        // those of them that this step loaded
    bool has_toolkit = true;               // false when the rule found no cuda, rocm or cann
    std::vector<profile::Reason> reasons;  // for those, and against their rivals
    profile::Withheld withheld;            // what they would have done, had they been really loaded
    // What the job is held to. Under `auto`, only a torch that the program itself imports commits it.
    std::optional<Platform> platform;

    program::Program program;
    // The program's; for a script, that of the python on its PATH, as a hint.
    std::optional<program::Interpreter> interpreter;
    bool leaves_torch_alone = false;     // its Python has one, and its code certainly does not import that
    bool reaches_sound_torch = false;    // its script gets to a torch that loads, perhaps by its own modules
    bool does_without_hook = false;      // a script, by what was read of it; see libraries/later_torch.hpp
    bool needs_nothing = false;          // a binary that starts as it is, or a script that runs no program
    bool module_line_failed = false;     // when the script was read
    bool counts_on_our_modules = false;  // its `module` lines work only if ours count as loaded

    // A shell script is the Python commands that it reaches, each different one once.
    std::optional<batch::Reading> reading;
    std::vector<Job> commands;
    Strings folders_in_the_way;  // of its binaries, on our modules' library path
    bool is_cpu_script = false;  // they all turn the accelerators off
    batch::Command line;         // of one such command

    Lua& lua() const { return session->lua; }
    const Result<profile::Site>& site() const { return session->site; }
    loader::System& system() const { return machine->system; }
    Policy policy() const;

    // Made on first use: a run without a profile needs no module system.
    profile::Chooser& chooser() const;
    // The profile of that name in this partition, or the finding that says why there is none.
    tl::expected<profile::Profile, Finding> find_profile(const std::string& name) const;
    Strings offered_profiles() const;

    const program::Interpreter* own_interpreter() const {
        return program.kind == program::Kind::python && interpreter ? &*interpreter : nullptr;
    }
    // The same, if it has started and answered.
    const program::Interpreter* working_interpreter() const {
        const program::Interpreter* const own = own_interpreter();
        return own != nullptr && !own->failure ? own : nullptr;
    }
    // What the program's own torch is built for.
    std::optional<Platform> own_platform() const;
    // Of `platform` and of own_platform(); cpu where there is none.
    Stack stack() const { return platform ? platform->stack : Stack::cpu; }
    Stack own_stack() const { return own_platform().value_or(Platform{}).stack; }
    // The architecture of its machine: "x86_64".
    std::string machine_name() const { return loader::machine_name(system().host().machine); }
    // It is known by the options that it asks Slurm for, and has no allocation yet.
    bool is_before_queue() const { return !request.task.asked.empty(); }
    // `environment`, after what `env` or a runner does on the way.
    Environment program_environment() const { return program.environment(environment); }
    const Environment& unadjusted() const { return adjustment ? adjustment->before : environment; }
    // Such as `srun hostname` in a job. It is never refused.
    bool is_bystander() const {
        return needs_nothing && request.task.step == slurm::Step::srun && !earlier.profile.empty();
    }
    bool has_image() const { return profile && !profile->image.empty(); }

    // The same command and modules, to be judged for another machine.
    Job on(Machine& other) const;

  private:
    // Copies share it, and with it the module trials that have been made.
    std::shared_ptr<std::optional<profile::Chooser>> chooser_;
};

}  // namespace torch_env
