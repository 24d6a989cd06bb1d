#include "profile/read_only.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstdint>
#include <future>

#include "core/files.hpp"
#include "wire/descriptor.hpp"

namespace torch_env::profile {
namespace {

// From <linux/landlock.h>, which the oldest systems that build us lack. The numbers hold on every
// architecture.
constexpr long create_ruleset = 444;
constexpr long add_rule = 445;
constexpr long restrict_self = 446;
constexpr int rule_path_beneath = 1;
constexpr std::uint64_t write_to_file = 0x2;
constexpr std::uint64_t make_or_remove = 0x1ff0;

struct [[gnu::packed]] PathBeneath {
    std::uint64_t allowed;
    std::int32_t descriptor;
};

bool restrict_this_thread(const Strings& writable) {
    const std::uint64_t handled = write_to_file | make_or_remove;
    const Descriptor rules(static_cast<int>(syscall(create_ruleset, &handled, sizeof handled, 0)));
    if (!rules) {
        return false;
    }
    for (const std::string& path : writable) {
        const Descriptor place(open(path.c_str(), O_PATH | O_CLOEXEC));
        const PathBeneath allowed{is_directory(path) ? handled : write_to_file, place.get()};
        syscall(add_rule, rules.get(), rule_path_beneath, &allowed, 0);
    }
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(restrict_self, rules.get(), 0) == 0;
}

}  // namespace

bool run_read_only(const Strings& writable, const std::function<void()>& work) {
    const auto restricted = [&] {
        if (!restrict_this_thread(writable)) {
            return false;
        }
        work();
        return true;
    };
    // A user at their limit of processes gets no thread.
    try {
        return std::async(std::launch::async, restricted).get();
    } catch (const std::system_error&) {
        return false;
    }
}

}  // namespace torch_env::profile
