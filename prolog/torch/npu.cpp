#include "torch/npu.hpp"

#include "core/files.hpp"
#include "loader/symbol_table.hpp"
#include "torch/build.hpp"

namespace torch_env::torch {
namespace {

// TORCH_CHECK calls a function that takes a std::string, whose mangled name differs between the two ABIs.
std::optional<bool> cxx11_abi_of(const loader::ElfFile& library) {
    if (!library.usable()) {
        return std::nullopt;
    }
    for (const loader::SymbolReference& reference : library.symbols->references()) {
        if (reference.name.starts_with("_ZN3c10") && contains(reference.name, "St7__cxx11")) {
            return true;
        }
        if (reference.name.starts_with("_ZN3c10") && reference.name.ends_with("Ss")) {
            return false;
        }
    }
    return std::nullopt;
}

}  // namespace

Result<NpuBackend> find_npu_backend(loader::System& system, const Strings& search_path) {
    for (const std::string& entry : search_path) {
        const std::string folder = join_path(entry, "torch_npu");
        if (!exists(folder + "/__init__.py")) {
            continue;
        }
        // Its version.py has the form of torch's.
        const auto build = read_build(folder);
        if (!build) {
            return failure(ErrorKind::invalid, build.error().message);
        }
        return NpuBackend{folder, build->version, build->debug,
                          cxx11_abi_of(system.file(folder + "/lib/libtorch_npu.so"))};
    }
    return failure(ErrorKind::missing, "torch_npu is not installed");
}

}  // namespace torch_env::torch
