#include "torch/build.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "loader/symbol_table.hpp"
#include "torch/packages.hpp"

namespace torch_env::torch {
namespace {

// `name = 'value'` and `name: Type = value`, with None left out.
TorchVersion read_assignments(std::string_view source) {
    TorchVersion values;
    for (const std::string_view line : split_lines(source)) {
        const std::size_t equals = line.find('=');
        if (equals == std::string_view::npos) {
            continue;
        }
        std::string_view value = trim(line.substr(equals + 1));
        if (value.starts_with('\'') || value.starts_with('"')) {
            value = value.substr(1, value.find(value.front(), 1) - 1);
        } else {
            value = trim(value.substr(0, value.find('#')));
        }
        if (value != "None" && !value.empty()) {
            values[std::string(trim(line.substr(0, line.find_first_of(":="))))] = value;
        }
    }
    return values;
}

std::string metadata_file(loader::System& system, const Build& build, std::string_view name) {
    const std::string site = parent_path(build.folder);
    for (const std::string& folder : system.folder(site).starting_with("torch-")) {
        if (folder.ends_with(".dist-info")) {
            return system.text(fmt::format("{}/{}/{}", site, folder, name));
        }
    }
    return "";
}

// sm_90a, compute_90, gfx90a:xnack-
bool is_architecture(std::string_view word) {
    const auto names_it = [word](std::string_view prefix) {
        return word.starts_with(prefix) && word.size() <= prefix.size() + 24 &&
               Version::parse(word.substr(prefix.size())) &&
               word.find_first_not_of("0123456789abcdef", prefix.size()) >= word.find(':');
    };
    return names_it("sm_") || names_it("compute_") || names_it("gfx");
}

std::optional<Version> first_version_in(std::string_view text) {
    return Version::parse(text.substr(std::min(text.find_first_of("0123456789"), text.size())));
}

}  // namespace

Result<Build> read_build(const std::string& folder) {
    const std::string path = join_path(folder, "version.py");
    const auto source = read_file(path, std::size_t{64} << 10U);
    if (!source) {
        return failure(source.error());
    }
    auto values = read_assignments(*source);
    Build build{.folder = folder,
                .version = values["__version__"],
                .xpu = values.contains("xpu"),
                .debug = values["debug"] == "True"};
    if (build.version.empty()) {
        return failure(ErrorKind::invalid, "{} does not set __version__", path);
    }
    // The last wins: a build that borrows CUDA's interface may set its key too.
    for (const Toolkit* toolkit : all_toolkits()) {
        const auto value = values.find(std::string(toolkit->version_key));
        if (!toolkit->version_key.empty() && value != values.end()) {
            const std::string release =
                toolkit->built_with != nullptr ? toolkit->built_with(values) : value->second;
            build.platform = {toolkit->stack, Version::of(release).series().str()};
        }
    }
    return build;
}

bool is_from_conda(loader::System& system, const Build& build) {
    return !is_one_of(trim(metadata_file(system, build, "INSTALLER")), "pip uv") &&
           conda_record(system, build.folder, "pytorch");
}

std::optional<bool> uses_cxx11_abi(loader::System& system, const Build& build) {
    const loader::ElfFile& c10 = system.file(join_path(build.folder, "lib/libc10.so"));
    // c10::Error::Error(c10::SourceLocation, std::string), under each ABI's name for std::string.
    const auto defines = [&c10](std::string_view string_type) {
        const std::string name = fmt::format("_ZN3c105ErrorC2ENS_14SourceLocationE{}", string_type);
        return c10.usable() && c10.symbols->defines(loader::SymbolReference::named(name));
    };
    if (defines("NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE")) {
        return true;
    }
    return defines("Ss") ? std::optional(false) : std::nullopt;
}

Result<Strings> gpu_architectures(loader::System& system, const Build& build) {
    const std::string path = join_path(build.folder, "lib/libtorch_python.so");
    Strings longest;
    for (const std::string& prefix :
         build.platform.stack == Stack::rocm ? Strings{"gfx"} : Strings{"sm_", "compute_"}) {
        for (const std::string& constant : system.constants(path, prefix)) {
            const Strings words = split(replace_all(constant, ";", " "), ' ');
            if (words.size() > longest.size() && std::all_of(words.begin(), words.end(), is_architecture)) {
                longest = words;
            }
        }
        if (!longest.empty()) {
            return longest;
        }
    }
    return failure(ErrorKind::missing, "{} holds no list of GPU architectures", path);
}

Strings requirements(loader::System& system, const Build& build) {
    constexpr std::string_view field = "Requires-Dist:";
    const std::string metadata = metadata_file(system, build, "METADATA");
    Strings values;
    for (const std::string& line : split_lines(std::string_view(metadata).substr(0, metadata.find("\n\n")))) {
        if (line.starts_with(field)) {
            values.emplace_back(trim(std::string_view(line).substr(field.size())));
        }
    }
    return values;
}

std::optional<Version> cudnn_built_with(loader::System& system, const Build& build) {
    for (const std::string_view requirement : requirements(system, build)) {
        if (const std::size_t pin = requirement.find("==");
            requirement.starts_with("nvidia-cudnn") && pin < requirement.find(';')) {
            return first_version_in(requirement.substr(pin));
        }
    }
    if (const auto record = conda_record(system, build.folder, "pytorch")) {
        // Its dependencies come before its long list of files.
        const std::string_view text = system.text(*record, std::size_t{8} << 10U);
        if (const std::size_t at = text.find("cudnn >="); at != std::string_view::npos) {
            return first_version_in(text.substr(at));
        }
    }
    return std::nullopt;
}

}  // namespace torch_env::torch
