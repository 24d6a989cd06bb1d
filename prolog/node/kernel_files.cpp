#include "node/kernel_files.hpp"

#include <algorithm>

#include "core/files.hpp"

namespace torch_env::node {
namespace {

constexpr std::size_t size_limit = std::size_t{1} << 20U;

}  // namespace

std::string read_value(const std::string& path) {
    return std::string(trim(join(split_lines(read_file(path, size_limit).value_or("")), "\n")));
}

Fields read_fields(const std::string& path, char separator) {
    Fields fields;
    for (const std::string& line : split_lines(read_file(path, size_limit).value_or(""))) {
        if (const auto at = line.find(separator); at != std::string::npos) {
            fields.emplace(to_lower(trim(line.substr(0, at))), trim(line.substr(at + 1)));
        }
    }
    return fields;
}

std::vector<int> numbered_names(const std::string& folder, std::string_view prefix) {
    std::vector<int> numbers;
    for (const std::string& name : names_in(folder)) {
        const long number =
            name.starts_with(prefix) ? parse_integer(name.substr(prefix.size())).value_or(-1) : -1;
        if (number >= 0) {
            numbers.push_back(static_cast<int>(number));
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

bool kernel_lacks_module(const Source& source, std::string_view module) {
    const Fields modules = read_fields(source.path("/proc/modules"), ' ');
    return !modules.empty() && !modules.contains(std::string(module)) &&
           !exists(source.path(fmt::format("/sys/module/{}", module)));
}

}  // namespace torch_env::node
