#include "container/own_program.hpp"

#include <link.h>
#include <sys/auxv.h>

#include "core/files.hpp"

namespace torch_env::container {
namespace {

// Our prefix inside. It is found from /proc/self/exe, which is ld.so there, so that goes in bin too.
constexpr std::string_view own_prefix = "/.torch-env";

struct OwnFiles {
    std::string loader;  // empty if the program is static
    Strings libraries;
};

OwnFiles own_files() {
    OwnFiles files;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
            auto& found = *static_cast<OwnFiles*>(data);
            if (const std::string name = object->dlpi_name; name.starts_with('/')) {
                (object->dlpi_addr == getauxval(AT_BASE) ? found.loader : found.libraries.emplace_back()) =
                    name;
            }
            return 0;
        },
        &files);
    return files;
}

}  // namespace

ProcessRequest own_program_inside(const WayIn& way, const Strings& arguments) {
    Strings words(way.runtime_line.begin(), way.runtime_line.end() - 1);
    const auto bind = [&words](const std::string& source, const std::string& name) {
        std::string inside = join_path(own_prefix, name);
        words.push_back(fmt::format("--bind={}:{}:ro", real_path(source).value_or(source), inside));
        return inside;
    };
    const OwnFiles files = own_files();
    bind(shared_file(""), "share/torch-env");
    for (const std::string& library : files.libraries) {
        bind(library, "lib/" + file_name(library));
    }
    Strings command;
    if (!files.loader.empty()) {
        command = {bind(files.loader, "bin/ld.so"), "--library-path", join_path(own_prefix, "lib")};
    }
    command.push_back(bind("/proc/self/exe", "bin/torch-env"));
    words.push_back(way.runtime_line.back());
    words.insert(words.end(), command.begin(), command.end());
    words.insert(words.end(), arguments.begin(), arguments.end());
    return {words, way.environment, way.environment.get("PWD")};
}

}  // namespace torch_env::container
