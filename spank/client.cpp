#include "client.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "core/printable.hpp"
#include "helper.hpp"

namespace torch_env::spank {
namespace {

constexpr std::chrono::seconds longest_wait{20};

// The client's own options, merged from its command line, #SBATCH lines and variables. SPANK has no call for
// them, so this uses what the three clients export, and does without where a release stops exporting it.
class SlurmOptions {
  public:
    protocol::Options read() const {
        protocol::Options values;
        for (const char* name : {"partition", "gres", "gpus", "gpus-per-node", "gpus-per-socket",
                                 "gpus-per-task", "tres-per-task", "cpu-bind", "hint", "jobid"}) {
            if (options_ != nullptr && is_set_ != nullptr && get_ != nullptr && is_set_(options_, name)) {
                const char* value =
                    get_(options_, name);  // Slurm's allocator owns it; the client is short-lived
                values[name] = value == nullptr ? "" : value;
            }
        }
        return values;
    }

    void set(const std::string& name, const std::string& value) const {
        if (options_ != nullptr && set_ != nullptr) {
            set_(options_, name.c_str(), value.c_str(), false);
        }
    }

  private:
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

}  // namespace

void vet_submission(Settings settings) {
    if (!asks_for_profile(given_options())) {
        // Given to sbatch or salloc, the other options wait for a step that names a profile.
        if (spank_context() == S_CTX_LOCAL && given_options().contains("torch-dist") &&
            !given_options().contains("torch-env")) {
            tell_user("torch-env: --torch-dist does nothing without --torch-env\n");
        }
        return;
    }
    const SlurmOptions slurm_options;
    protocol::Question question;
    question.occasion = spank_context() == S_CTX_LOCAL ? "srun" : "allocation";
    question.options = given_options();
    question.job = slurm_options.read();
    question.environment = Environment::of_this_process().entries();
    settings.deadline = std::min(settings.deadline, longest_wait);

    const Reply reply = ask_helper(question, settings, -1);
    if (!reply.answer || !reply.answer->complete) {
        tell_user(concat("torch-env: not checked at submission: ", printable(reply.trouble), '\n'));
        return;
    }
    tell_user(reply.answer->report);
    if (reply.answer->exit_code != 0) {
        std::exit(reply.answer->exit_code);  // an optional plugin's failure would be ignored
    }
    for (const auto& [name, value] : reply.answer->job) {
        slurm_options.set(name, value);
    }
    for (const auto& [name, value] : reply.answer->changes) {
        value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
    }
}

}  // namespace torch_env::spank
