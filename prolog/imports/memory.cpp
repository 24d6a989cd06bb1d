#include "imports/memory.hpp"

#include <sys/stat.h>

#include <ctime>

#include "core/files.hpp"
#include "core/private_folder.hpp"
#include "facts/digest.hpp"

namespace torch_env::imports {
namespace {

constexpr std::time_t seconds_of_a_pass = std::time_t{24} * 3600;

// A pass holds for one host, and looking leaves the home alone. With 256 names, nothing needs pruning.
std::string entry_file(const std::string& digest) {
    const auto folder = private_folder("passes");
    return folder ? join_path(*folder, digest.substr(digest.size() - 2)) : "";
}

}  // namespace

// The lines are a seal of the state and the rest, the time, `done`, the gap, and the libraries.
std::optional<Pass> recall(const std::string& state) {
    const std::string key = facts::digest(state);
    const std::string text = read_file(entry_file(key), std::size_t{1} << 20U).value_or("");
    const Strings lines = split(text, '\n', Empty::keep);
    if (lines.size() < 4 || lines[0] != facts::digest(key + text.substr(lines[0].size() + 1))) {
        return std::nullopt;
    }
    const std::optional<long> done = parse_integer(lines[2]);
    const std::time_t age = std::time(nullptr) - parse_integer(lines[1]).value_or(0);
    if (!done || age < 0 || age >= seconds_of_a_pass) {
        return std::nullopt;
    }
    return Pass{lines[3], static_cast<std::size_t>(*done), {lines.begin() + 4, lines.end()}};
}

void remember(const std::string& state, const Pass& pass) {
    Strings lines{std::to_string(std::time(nullptr)), std::to_string(pass.done),
                  replace_all(pass.gap, "\n", " ")};
    lines.insert(lines.end(), pass.libraries.begin(), pass.libraries.end());
    const std::string key = facts::digest(state);
    const std::string rest = join(lines, "\n");
    if (const std::string file = entry_file(key); !file.empty()) {
        replace_file(file, fmt::format("{}\n{}", facts::digest(key + rest), rest), S_IRUSR | S_IWUSR);
    }
}

}  // namespace torch_env::imports
