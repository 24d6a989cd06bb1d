#include "torch/preloads.hpp"

#include <cctype>

#include "core/files.hpp"

namespace torch_env::torch {
namespace {

Strings quoted_strings(std::string_view line) {
    Strings strings;
    for (std::size_t open = line.find_first_of("'\""); open != std::string_view::npos;) {
        const std::size_t close = line.find(line[open], open + 1);
        if (close == std::string_view::npos) {
            break;
        }
        strings.emplace_back(line.substr(open + 1, close - open - 1));
        open = line.find_first_of("'\"", close + 1);
    }
    return strings;
}

// A line that pairs a folder with a pattern: "cublas": "libcublas.so.*[0-9]", in whatever punctuation.
std::optional<Preload> preload_in(std::string_view line) {
    if (!contains(line, ".so.*")) {
        return std::nullopt;
    }
    const Strings strings = quoted_strings(line);
    if (strings.size() != 2) {
        return std::nullopt;
    }
    // What is added to the list afterwards depends on the CUDA release.
    const bool optional = contains(line, "required=False") || line.starts_with("cuda_libs[");
    return Preload{strings[0], strings[1].substr(0, strings[1].find('*')), !optional};
}

// Each wheel's package has its name, then perhaps a family of GPUs and a release.
Strings rocm_sdk_folders(loader::System& system, const Installation& torch) {
    Strings folders;
    for (const std::string& entry : torch.python.search_path) {
        for (const char* wheel : {"_rocm_sdk_core", "_rocm_sdk_libraries"}) {
            for (const std::string& package : system.folder(entry).starting_with(wheel)) {
                for (const char* inside : {"lib", "lib/rocm_sysdeps/lib", "lib/host-math/lib"}) {
                    folders.push_back(fmt::format("{}/{}/{}", entry, package, inside));
                }
            }
        }
    }
    return folders;
}

std::optional<std::string> find_rocm_library(loader::System& system, const Strings& folders,
                                             const std::string& short_name) {
    const std::string start = fmt::format("lib{}.so", short_name);
    for (const std::string& folder : folders) {
        for (const std::string& name : system.folder(folder).names) {
            if (to_lower(name).starts_with(start)) {  // miopen is libMIOpen.so
                return join_path(folder, name);
            }
        }
    }
    return std::nullopt;
}

}  // namespace

Strings rocm_preloads(loader::System& system, const Installation& torch) {
    if (torch.build.platform.stack != Stack::rocm) {
        return {};
    }
    std::string_view source = system.text(join_path(torch.build.folder, "_rocm_init.py"));
    source = source.substr(std::min(source.find("preload_shortnames"), source.size()));
    const Strings short_names = quoted_strings(source.substr(0, source.find(']')));
    const Strings folders = short_names.empty() ? Strings{} : rocm_sdk_folders(system, torch);
    Strings files;
    for (const std::string& short_name : short_names) {
        if (const auto file = find_rocm_library(system, folders, short_name)) {
            files.push_back(*file);
        }
    }
    return files;
}

PreloadRules read_preload_rules(std::string_view init_source) {
    PreloadRules rules;
    rules.opens_global_deps = contains(init_source, "libtorch_global_deps");
    const std::size_t begin =
        std::min(init_source.find("def _get_cuda_dep_paths"), init_source.find("def _preload_cuda"));
    if (begin == std::string_view::npos) {
        return rules;
    }
    std::string_view source = init_source.substr(begin);
    source = source.substr(0, source.find("USE_RTLD_GLOBAL_WITH_LIBTORCH"));
    rules.looks_in_cuda_folder = contains(source, "f\"cu{");
    rules.looks_outside_nvidia = contains(source, "os.path.join(path, lib_folder");

    bool after_success = false;
    for (const std::string& whole_line : split_lines(source)) {
        const std::string_view line = trim(whole_line);
        if (line.starts_with('#')) {
            continue;
        }
        if (line.starts_with("except")) {
            after_success = false;
        } else if (contains(line, "not in _maps") && !quoted_strings(line).empty()) {
            rules.mapped = quoted_strings(line).front();
            after_success = true;
        } else if (const auto preload = preload_in(line)) {
            (after_success ? rules.on_success : rules.on_failure).push_back(*preload);
            rules.triggers.push_back(preload->prefix.substr(0, preload->prefix.find('.')));
        } else if (after_success && line.starts_with("_preload_cuda_deps(")) {
            rules.on_success = rules.on_failure;
            for (Preload& each : rules.on_success) {
                each.required = each.required && !contains(line, "required=False");
            }
        }
    }
    // 1.13 names two files outright.
    if (rules.on_failure.empty() && contains(source, "libcublas.so.11")) {
        rules.triggers = {"libcublas.so.11"};
        rules.on_failure = {{"cublas", "libcublas.so.11"}, {"cudnn", "libcudnn.so.8"}};
    }
    return rules;
}

std::optional<std::string> find_preload(loader::System& system, const Installation& torch,
                                        const PreloadRules& rules, const Preload& preload) {
    std::vector<Strings> routes = {{"nvidia", preload.folder, "lib"}};
    if (rules.looks_in_cuda_folder) {
        routes.push_back({"nvidia", fmt::format("cu{}", torch.build.platform.version().part(0)), "lib"});
    }
    if (rules.looks_outside_nvidia) {
        routes.push_back({preload.folder, "lib"});
    }
    for (const std::string& entry : torch.python.search_path) {
        for (const Strings& route : routes) {
            if (!system.folder(entry).may_hold(route.front())) {
                continue;
            }
            const std::string folder = join_path(entry, join(route, "/"));
            for (const std::string& name : system.folder(folder).starting_with(preload.prefix)) {
                if (std::isdigit(static_cast<unsigned char>(name.back())) != 0) {
                    return join_path(folder, name);
                }
            }
        }
    }
    return std::nullopt;
}

}  // namespace torch_env::torch
