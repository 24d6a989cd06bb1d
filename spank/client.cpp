#include "client.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <slurm/slurm_version.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "helper.hpp"
#include "wire/deadline.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::spank {
namespace {

constexpr std::chrono::seconds longest_wait{20};
constexpr std::size_t longest_script = std::size_t{4} << 20U;

bool is_ours = false;
int components = 0;

constexpr std::string_view valued_options =
    "partition gres gpus gpus-per-node gpus-per-socket gpus-per-task tres-per-task cpu-bind hint jobid "
    "constraint nodelist exclude nodes ntasks dependency begin chdir export wrap task-prolog "
    "kill-on-bad-exit output error ntasks-per-node cpus-per-task job-name mem mem-per-cpu mem-per-gpu "
    "propagate array";
// Only whether these are given matters.
constexpr std::string_view noted_options =
    "exclusive hold reservation clusters export-file get-user-env container multi-prog prolog "
    "bcast uid gid no-shell nodefile ntasks-per-gpu ntasks-per-socket ntasks-per-core gpu-bind overcommit "
    "test-only";

// The client's own options, merged from its command line, #SBATCH lines and variables. SPANK has no call for
// them, so this uses what the three clients export, and does without where a release stops exporting it.
class SlurmOptions {
  public:
    protocol::Options read() const {
        protocol::Options values;
        for (const std::string& name : split(valued_options, ' ')) {
            if (is_set(name)) {
                // Slurm's allocator owns it; the client is short-lived.
                const char* value = get_(options_, name.c_str());
                values[name] = value == nullptr ? "" : value;
            }
        }
        for (const std::string& name : split(noted_options, ' ')) {
            if (is_set(name)) {
                values[name] = "";
            }
        }
        return values;
    }

    // Without them, a job would seem to ask for the default partition and for nothing there.
    bool are_readable() const { return options_ != nullptr && is_set_ != nullptr && get_ != nullptr; }

    void set(const std::string& name, const std::string& value) const {
        if (options_ != nullptr && set_ != nullptr) {
            set_(options_, name.c_str(), value.c_str(), false);
        }
    }

  private:
    bool is_set(const std::string& name) const { return are_readable() && is_set_(options_, name.c_str()); }

    template <class Function>
    static Function* find(const char* name) {
        return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
    }

    void* options_ = dlsym(RTLD_DEFAULT, "opt");
    bool (*is_set_)(void*, const char*) = find<bool(void*, const char*)>("slurm_option_isset");
    char* (*get_)(void*, const char*) = find<char*(void*, const char*)>("slurm_option_get");
    int (*set_)(void*, const char*, const char*,
                bool) = find<int(void*, const char*, const char*, bool)>("slurm_option_set");
};

// srun blocks or catches these signals, and would act on them only after the check. It holds nothing yet, so
// they may end it, as they do sbatch.
class Interruptible {
  public:
    Interruptible() {
        sigset_t all;
        sigemptyset(&all);
        const Deadline patience = Deadline::in(std::chrono::seconds(1));
        for (auto& [number, before] : actions_) {
            sigaction(number, nullptr, &before);
            // From 26.05 another thread installs the handlers, and must not do so after us.
            const bool is_awaited = SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0) && !is_sbatch();
            while (is_awaited && before.sa_handler == SIG_DFL && !patience.passed()) {
                usleep(1000);
                sigaction(number, nullptr, &before);
            }
            std::signal(number, before.sa_handler == SIG_IGN ? SIG_IGN : SIG_DFL);
            sigaddset(&all, number);
        }
        pthread_sigmask(SIG_UNBLOCK, &all, &mask_);
    }
    Interruptible(const Interruptible&) = delete;
    Interruptible& operator=(const Interruptible&) = delete;
    ~Interruptible() {
        pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
        for (const auto& [number, before] : actions_) {
            sigaction(number, &before, nullptr);
        }
    }

  private:
    std::array<std::pair<int, struct sigaction>, 3> actions_{{{SIGINT, {}}, {SIGTERM, {}}, {SIGHUP, {}}}};
    sigset_t mask_{};
};

// `sbatch <job.sh`. A pipe has been drained by now, and this leaves a file's position alone.
std::string script_on_input() {
    struct stat status {};
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) ||
        static_cast<std::size_t>(status.st_size) > longest_script) {
        return "";
    }
    std::string text(static_cast<std::size_t>(status.st_size), '\0');
    return pread(STDIN_FILENO, text.data(), text.size(), 0) == status.st_size ? text : "";
}

// A NUL ends each word.
std::string command_line() {
    const Descriptor file(open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC));
    std::string line;
    std::array<char, 4096> buffer;
    for (ssize_t count = 0; (count = read(file.get(), buffer.data(), buffer.size())) > 0;) {
        line.append(buffer.data(), static_cast<std::size_t>(count));
    }
    return line;
}

Strings words_of(const std::string& line) {
    Strings words = split(line, '\0', Empty::keep);
    words.pop_back();
    return words;
}

// In a heterogeneous job, one component's `none` takes the place of an earlier one's profile.
bool earlier_component_has_profile() {
    const std::string option = "--torch-env";
    const Strings words = profile_was_given() ? words_of(command_line()) : Strings{};
    bool has_profile = false;
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (words[i] == ":" && has_profile) {
            return true;
        }
        if (words[i - 1] == option) {
            has_profile = is_profile(words[i]);
        } else if (words[i].rfind(option + '=', 0) == 0) {
            has_profile = is_profile(words[i].substr(option.size() + 1));
        }
    }
    return false;
}

// SPANK has no command to give yet. The client has just parsed its line, so getopt's index is at the command.
void describe_command(protocol::Question& question) {
    const std::string line = command_line();
    const Strings words = words_of(line);
    question.job["client"] = question.occasion == "srun" ? "srun" : is_sbatch() ? "sbatch" : "salloc";
    if (std::count(words.begin(), words.end(), ":") > 0 || optind < 1 ||
        static_cast<std::size_t>(optind) > words.size()) {
        question.job["hetjob"] = line;
        return;
    }
    question.command.assign(words.begin() + optind, words.end());
    if (question.job["client"] == "sbatch" && question.command.empty() && question.job.count("wrap") == 0) {
        question.job["input"] = script_on_input();
    }
}

protocol::Options defaults_of_submission(const PluginSettings& settings) {
    if (settings.defaults.empty()) {
        return {};
    }
    const bool is_step = spank_context() == S_CTX_LOCAL && std::getenv("SLURM_JOB_ID") != nullptr;
    const char* const of_job = is_step ? std::getenv("SLURM_JOB_PARTITION") : nullptr;
    return defaults_for(given_options(), settings,
                        of_job != nullptr ? of_job : SlurmOptions().read()["partition"]);
}

}  // namespace

bool submission_is_ours() {
    return is_ours;
}

bool submission_is_heterogeneous() {
    return components > 1;
}

void vet_submission(PluginSettings settings) {
    ++components;
    const protocol::Options defaults = defaults_of_submission(settings);
    if (!asks_for_profile(given_options()) && !earlier_component_has_profile() && defaults.empty()) {
        // Given to sbatch or salloc, the other options wait for a step that names a profile.
        for (const std::string option : {"torch-dist", "torch-preflight"}) {
            if (spank_context() == S_CTX_LOCAL && given_options().count(option) > 0 &&
                given_options().count("torch-env") == 0 && !has_variable_for(option)) {
                tell_user("torch-env: --" + option + " does nothing without --torch-env\n");
            }
        }
        return;
    }
    const SlurmOptions slurm_options;
    protocol::Question question;
    question.occasion = spank_context() == S_CTX_LOCAL ? "srun" : "allocation";
    question.options = given_options();
    question.defaults = defaults;
    question.job = slurm_options.read();
    describe_command(question);
    if (!slurm_options.are_readable()) {
        question.job["unreadable"] = "";
    }
    question.environment = strings_of(environ);
    settings.deadline = std::min(settings.deadline, longest_wait);

    const Reply reply = [&] {
        const Interruptible by_user;
        return ask_helper(question, settings, -1);
    }();
    is_ours = defaults.empty() ||
              (reply.answer && (reply.answer->exit_code != 0 || !reply.answer->changes.empty()));
    if (!is_ours) {
        return;
    }
    // Each step decides anew.
    const auto kills = question.job.find("kill-on-bad-exit");
    if (kills != question.job.end() && kills->second == "0") {
        setenv(protocol::independent_tasks_variable, "1", 1);
    } else {
        unsetenv(protocol::independent_tasks_variable);
    }
    // Where nothing will be refused, the node's line is enough, and srun shows that.
    const bool node_will_say =
        !reply.answer && question.occasion == "srun" && !enforces(question.options, settings);
    if ((!reply.answer || !reply.answer->complete) && !node_will_say) {
        tell_user("torch-env: not checked at submission: " + reply.trouble + '\n');
    }
    if (!reply.answer) {
        return;
    }
    // A client comes here once for each component of a heterogeneous job.
    static std::string told;
    if (std::exchange(told, reply.answer->report) != reply.answer->report) {
        tell_user(told);
    }
    if (reply.answer->exit_code != 0) {
        std::exit(reply.answer->exit_code);  // an optional plugin's failure would be ignored
    }
    for (const auto& [name, value] : reply.answer->job) {
        slurm_options.set(name, value);
    }
    for (const auto& [name, value] : reply.answer->changes) {
        if (value) {
            setenv(name.c_str(), value->c_str(), 1);
        } else {
            unsetenv(name.c_str());
        }
    }
}

}  // namespace torch_env::spank
