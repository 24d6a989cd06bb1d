#include "toolchain/architectures.hpp"

#include <algorithm>
#include <map>

#include "core/files.hpp"
#include "core/version.hpp"

namespace torch_env::toolchain {
namespace {

std::string dotted(int level) {
    return fmt::format("{}.{}", level / 10, level % 10);
}

}  // namespace

ArchitectureList architecture_list(const Strings& gpus, const std::vector<int>& levels) {
    ArchitectureList list;
    std::map<int, bool> needs_ptx;
    for (const std::string& gpu : gpus) {
        const int level = Version::of(gpu.substr(gpu.find('_') + 1)).part(0);
        const auto above = std::ranges::upper_bound(levels, level);
        if (levels.empty()) {
            needs_ptx.try_emplace(level, false);
        } else if (above != levels.begin()) {
            needs_ptx[*std::prev(above)] |= *std::prev(above) != level;
        } else if (!contains(list.left_out, gpu)) {
            list.left_out.push_back(gpu);
        }
    }
    for (const auto& [level, with_ptx] : needs_ptx) {
        list.value +=
            fmt::format("{}{}{}", list.value.empty() ? "" : ";", dotted(level), with_ptx ? "+PTX" : "");
    }
    return list;
}

std::vector<int> known_to_torch(std::vector<int> levels, const std::string& folder) {
    const std::string source = read_file(join_path(folder, "utils/cpp_extension.py")).value_or("");
    const std::size_t start = source.find("supported_arches = [");
    if (start != std::string::npos) {
        const std::string known =
            replace_all(source.substr(start, source.find(']', start) - start), "\"", "'");
        std::erase_if(levels,
                      [&known](int level) { return !contains(known, fmt::format("'{}'", dotted(level))); });
    }
    return levels;
}

}  // namespace torch_env::toolchain
