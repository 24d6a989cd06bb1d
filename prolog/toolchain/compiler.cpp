#include "toolchain/compiler.hpp"

#include <array>

#include "core/files.hpp"
#include "core/process.hpp"

namespace torch_env::toolchain {
namespace {

Result<std::string> output_of(Strings words, const Strings& options, const Environment& environment,
                              Deadline deadline) {
    words.insert(words.end(), options.begin(), options.end());
    const auto outcome = run_process({words, environment}, deadline);
    if (!outcome) {
        return failure(outcome.error());
    }
    if (!outcome->succeeded()) {
        return failure(outcome->timed_out ? Cause::timeout : Cause::other, words.front(), ' ',
                       outcome->ending(), ": ", split(outcome->errors, '\n', Empty::keep).front());
    }
    return outcome->output;
}

}  // namespace

Result<Compiler> ask_compiler(const std::string& command, const Environment& environment, Deadline deadline) {
    Strings words = is_executable_file(command) ? Strings{command} : split(command, ' ');
    const auto path =
        words.empty() ? std::nullopt : find_program(words.front(), environment, working_directory());
    if (!path) {
        return failure(Cause::missing, shell_quote(command),
                       contains(command, "/") ? " does not exist" : " is not on PATH");
    }
    words.front() = *path;
    const Result<std::string> banner = output_of(words, {"--version"}, environment, deadline);
    if (!banner) {
        return failure(banner.error());
    }
    Compiler compiler{join(words, " ")};
    if (contains(*banner, "(GCC)") || contains(*banner, "Free Software Foundation")) {
        // Before gcc 7 only the second is known, and from then on it may give the major alone.
        compiler.gcc = Version::parse(
            output_of(words, {"-dumpfullversion", "-dumpversion"}, environment, deadline).value_or(""));
    }
    return compiler;
}

std::optional<std::string> find_gxx(const GccRange& range, const Environment& environment,
                                    Deadline deadline) {
    Strings candidates;
    const Strings folders = split(environment.find("PATH").value_or(std::string(default_path)), ':');
    for (const std::string& folder : folders) {
        candidates.push_back(join_path(folder, "g++"));
    }
    constexpr int span = 12;
    const int oldest = range.oldest.value_or(1);
    for (int major = range.newest.value_or(oldest + span); major >= oldest; --major) {
        candidates.push_back(concat("g++-", major));
    }
    for (const std::string& candidate : candidates) {
        const auto compiler = ask_compiler(candidate, environment, deadline);
        if (compiler && compiler->gcc && range.holds(compiler->gcc.value_or(Version{}).part(0))) {
            return compiler->path;
        }
    }
    return std::nullopt;
}

std::string other_driver(const std::string& command, const Environment& environment) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> pairs = {{{"clang++", "clang"},
                                                                                     {"clang", "clang++"},
                                                                                     {"g++", "gcc"},
                                                                                     {"gcc", "g++"},
                                                                                     {"c++", "cc"},
                                                                                     {"cc", "c++"}}};
    const Strings words = is_executable_file(command) ? Strings{command} : split(command, ' ');
    const std::string path = words.empty() ? "" : find_program(words.back(), environment, "/").value_or("");
    const std::string name = file_name(path);
    for (const auto& [own, other] : pairs) {
        if (contains(name, own)) {
            const std::string sibling = join_path(parent_path(path), replace_all(name, own, other));
            return is_executable_file(sibling) ? sibling : "";
        }
    }
    return "";
}

std::optional<int> oldest_gcc_of_torch(const std::string& folder) {
    constexpr std::string_view marker = "__GNUC__ < ";
    const std::string header = read_file(join_path(folder, "include/c10/util/C++17.h")).value_or("");
    const std::size_t at = header.find(marker);
    const auto limit =
        at == std::string::npos ? std::nullopt : Version::parse(header.substr(at + marker.size(), 3));
    return limit ? std::optional(limit->part(0)) : std::nullopt;
}

}  // namespace torch_env::toolchain
