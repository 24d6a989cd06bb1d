#include "core/ownership.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "core/files.hpp"

namespace torch_env {
namespace {

bool& is_all_the_users() {
    static bool is_so = false;
    return is_so;
}

}  // namespace

void count_everything_as_users_own() {
    is_all_the_users() = true;
}

std::string site_root() {
    static const std::string root =
        real_path(Environment::of_this_process().get("TORCH_ENV_SITE_ROOT")).value_or("");
    return root;
}

bool is_users_own(const std::string& file) {
    if (is_all_the_users()) {
        return true;
    }
    const uid_t user = getuid();
    std::string path = user == 0 ? "" : real_path(file).value_or("");
    if (!site_root().empty() && is_inside(path, site_root())) {
        return false;
    }
    for (; path.size() > 1; path = parent_path(path)) {
        struct stat status {};
        if (stat(path.c_str(), &status) == 0 && status.st_uid == user) {
            return true;
        }
    }
    return false;
}

bool is_users_script(const std::string& file) {
    constexpr std::string_view elf_magic = "\177ELF";
    return is_users_own(file) && read_file(file, elf_magic.size()).value_or("") != elf_magic;
}

}  // namespace torch_env
