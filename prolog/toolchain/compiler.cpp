#include "toolchain/compiler.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/ownership.hpp"
#include "core/process.hpp"

namespace torch_env::toolchain {
namespace {

Result<std::string> output_of(Strings words, const Strings& options, Environment environment,
                              Deadline deadline) {
    // ccache would count the call in a file of the user's.
    environment.set("CCACHE_DISABLE", "1");
    words.insert(words.end(), options.begin(), options.end());
    const auto outcome = run_process({words, environment}, deadline);
    if (!outcome) {
        return failure(outcome.error());
    }
    if (!outcome->succeeded()) {
        return failure(outcome->timed_out ? ErrorKind::timeout : ErrorKind::other, "{} {}: {}", words.front(),
                       outcome->ending(), split(outcome->errors, '\n', Empty::keep).front());
    }
    return outcome->output;
}

// 0 if the header has none.
int number_after(const std::string& header, std::string_view marker) {
    return Version::after(read_file(header).value_or(""), marker).value_or(Version{}).part(0);
}

}  // namespace

Result<Compiler> ask_compiler(const std::string& command, const Environment& environment, Deadline deadline,
                              bool runs) {
    Strings words = is_executable_file(command) ? Strings{command} : split(command, ' ');
    const auto path =
        words.empty() ? std::nullopt : find_program(words.front(), environment, working_directory());
    if (!path) {
        return failure(ErrorKind::missing, "{}{}", shell_quote(command),
                       contains(command, "/") ? " does not exist" : " is not on PATH");
    }
    words.front() = *path;
    if (!runs && std::ranges::any_of(words, [&](const std::string& word) {
            return is_users_script(find_program(word, environment, working_directory()).value_or(""));
        })) {
        return Compiler{join(words, " "), std::nullopt, false};
    }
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

std::optional<std::string> find_gxx(const GccRange& range, const Environment& environment, Deadline deadline,
                                    bool runs) {
    Strings candidates;
    const Strings folders = split(environment.find("PATH").value_or(std::string(default_path)), ':');
    for (const std::string& folder : folders) {
        candidates.push_back(join_path(folder, "g++"));
    }
    constexpr int span = 12;
    const int oldest = range.oldest.value_or(1);
    for (int major = range.newest.value_or(oldest + span); major >= oldest; --major) {
        candidates.push_back(fmt::format("g++-{}", major));
    }
    for (const std::string& candidate : candidates) {
        const auto compiler = ask_compiler(candidate, environment, deadline, runs);
        if (compiler && (!compiler->is_asked ||
                         (compiler->gcc && range.holds(compiler->gcc.value_or(Version{}).part(0))))) {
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

std::optional<int> oldest_gcc_of_torch(const std::string& c10, const std::string& aten, Lua& lua) {
    int oldest = number_after(c10 + "/util/C++17.h", "__GNUC__ < ");
    const int standard = number_after(aten + "/ATen.h", "__cplusplus <");
    const Json standards = lua.data("toolkits").value_or(Json::object()).value("standards", Json::object());
    for (const auto& [year, gcc] : standards.items()) {
        if (gcc.is_number_integer() && parse_integer(year).value_or(0) <= standard) {
            oldest = std::max(oldest, gcc.get<int>());
        }
    }
    return oldest > 0 ? std::optional(oldest) : std::nullopt;
}

}  // namespace torch_env::toolchain
