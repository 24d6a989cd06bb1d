#include "program/orphans.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/files.hpp"
#include "program/packages.hpp"
#include "wire/deadline.hpp"

namespace torch_env::program {
namespace {

std::vector<pid_t> own_children() {
    std::vector<pid_t> children;
    siginfo_t state{};
    // Usually there is none, which spares the look at every process of the machine.
    if (waitid(P_ALL, 0, &state, WEXITED | WNOHANG | WNOWAIT) != 0) {
        return children;
    }
    for (const std::string& name : names_in("/proc")) {
        const std::optional<long> process = parse_integer(name);
        const std::string line = process ? read_file(fmt::format("/proc/{}/stat", name)).value_or("") : "";
        // "PID (NAME) STATE PARENT ..."
        const Strings fields = split(line.substr(line.rfind(')') + 1), ' ');
        if (process && fields.size() > 1 && parse_integer(fields[1]) == getpid()) {
            children.push_back(static_cast<pid_t>(*process));
        }
    }
    return children;
}

}  // namespace

Orphans::Orphans() : earlier_(own_children()) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Orphans::~Orphans() {
    // Each death may hand us that process's own children. One that is stuck in a file system is given up.
    for (const Deadline patience = Deadline::in(std::chrono::seconds(1)); !patience.passed(); usleep(1000)) {
        std::vector<pid_t> adopted = own_children();
        std::erase_if(adopted, [this](pid_t child) { return std::ranges::count(earlier_, child) > 0; });
        if (adopted.empty()) {
            break;
        }
        for (const pid_t child : adopted) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, WNOHANG);
        }
    }
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace torch_env::program
