#include "torch/diagnosis.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "loader/symbol_table.hpp"

namespace torch_env::torch {
namespace {

using loader::Library;
using loader::LoadFailure;
using Kind = LoadFailure::Kind;

std::optional<Library> own_copy(const ImportModel& own, const Library& library) {
    const auto index =
        own.process.find(library.file->soname.empty() ? file_name(library.path) : library.file->soname);
    std::vector<Library> candidates;
    if (index) {
        candidates.push_back(own.process.objects()[*index]);
    }
    std::ranges::copy_if(own.cudnn_parts, std::back_inserter(candidates), [&library](const Library& part) {
        return file_name(part.path) == file_name(library.path);
    });
    if (candidates.empty() || candidates.front().from_system() || candidates.front().same_file(library)) {
        return std::nullopt;
    }
    return candidates.front();
}

// An unversioned reference does not say which library should have had the symbol.
std::optional<Library> likely_provider(const ImportModel& own, const LoadFailure& failure) {
    const auto reference = loader::SymbolReference::named(failure.symbol);
    std::optional<Library> namesake;
    for (const Library& suspect : failure.suspects) {
        if (const auto copy = own_copy(own, suspect); copy && copy->file->symbols->defines(reference)) {
            return suspect;
        }
        // ncclCommRegister is libnccl's.
        const std::string& soname = suspect.file->soname;
        const std::string stem = soname.starts_with("lib") ? soname.substr(3, soname.find('.') - 3) : "";
        if (stem.size() > 3 && contains(failure.symbol, stem) &&
            (!namesake || soname.size() > namesake->file->soname.size())) {
            namesake = suspect;
        }
    }
    return failure.symbol.starts_with("_Z") ? std::nullopt : namesake;
}

bool is_torch_symbol(std::string_view symbol) {
    static const Strings marks = {"3c10", "N2at", "K2at", "5torch", "6caffe2", "aoti_torch", "THP"};
    return symbol.starts_with("torch_") ||
           std::ranges::any_of(marks, [symbol](const std::string& mark) { return contains(symbol, mark); });
}

Diagnosis::Mismatch mismatch_of(loader::System& system, const Build& build, const LoadFailure& failure) {
    using Mismatch = Diagnosis::Mismatch;
    if (failure.kind == Kind::missing) {
        return is_torch_library(failure.name) || failure.name.starts_with("libcudart.") ? Mismatch::release
                                                                                        : Mismatch::none;
    }
    if (failure.kind != Kind::symbol || !failure.needed_by || !is_torch_symbol(failure.symbol)) {
        return Mismatch::none;
    }
    // Under the old ABI a mangled name spells std::string "Ss".
    bool new_strings = false;
    bool old_strings = false;
    for (const loader::SymbolReference& reference : failure.needed_by->file->symbols->references()) {
        new_strings = new_strings || contains(reference.name, "cxx11");
        old_strings = old_strings || contains(reference.name, "Ss");
    }
    const auto torch_is_new = uses_cxx11_abi(system, build);
    if (torch_is_new == false && new_strings) {
        return Mismatch::new_abi;
    }
    return torch_is_new == true && old_strings && !new_strings ? Mismatch::old_abi : Mismatch::release;
}

std::optional<MixedPair> separated(loader::System& system, const Library& kept, const Library& other) {
    if (other.place.rule != loader::Rule::library_path && other.place.rule != loader::Rule::preload) {
        return std::nullopt;
    }
    const loader::ElfFile& sibling = system.file(join_path(parent_path(kept.path), other.file->soname));
    return sibling.usable() && sibling.size != other.file->size ? std::optional(MixedPair{kept, other})
                                                                : std::nullopt;
}

}  // namespace

Diagnosis diagnose(loader::System& system, const Installation& torch, const Environment& environment,
                   const Fault& fault) {
    Diagnosis diagnosis{fault};
    LoadFailure& failure = diagnosis.fault.failure;
    const ImportModel own = survey_own_libraries(system, torch, environment);
    if (failure.kind == Kind::symbol && !failure.library) {
        failure.library = likely_provider(own, failure);
    }
    for (const std::optional<Library>& involved : {failure.library, failure.needed_by}) {
        if (involved && !diagnosis.hidden) {
            diagnosis.hidden = own_copy(own, *involved);
        }
    }
    if (fault.stage == Fault::Stage::import && failure.kind == Kind::missing) {
        diagnosis.all_missing = survey_import(system, torch, environment).process.absent();
    }
    if (fault.stage == Fault::Stage::package) {
        diagnosis.mismatch =
            fault.by_label ? Diagnosis::Mismatch::release : mismatch_of(system, torch.build, failure);
    }
    return diagnosis;
}

std::vector<MixedPair> mixed_pairs(loader::System& system, const ImportModel& model) {
    std::vector<MixedPair> pairs;
    const auto add_first = [&](const Library* kept, const std::vector<Library>& others) {
        for (const Library& other : others) {
            if (auto pair = kept == nullptr ? std::nullopt : separated(system, *kept, other)) {
                pairs.push_back(std::move(*pair));
                return;
            }
        }
    };
    if (const Library* light = model.library("libcublasLt.so.")) {
        add_first(model.library("libcublas.so."), {*light});
    }
    add_first(model.library("libcudnn.so."), model.cudnn_parts);
    return pairs;
}

std::optional<Gap> find_gap(loader::System& system, const Installation& torch) {
    const std::string& folder = torch.build.folder;
    if (!find_core_module(system, torch)) {
        for (const std::string& name : system.folder(folder).starting_with("_C.")) {
            if (name.ends_with(".so")) {
                const std::string path = join_path(folder, name);
                const bool foreign = system.file(path).defect == loader::Defect::foreign;
                return Gap{foreign ? Gap::Kind::other_machine : Gap::Kind::other_python, path};
            }
        }
        // An editable build keeps its binaries elsewhere, and then has no lib/libtorch_python.so here.
        if (system.folder(join_path(folder, "lib")).lists("libtorch_python.so")) {
            return Gap{Gap::Kind::no_core_module, "_C"};
        }
    }
    if (!system.folder(join_path(folder, "bin")).may_hold("torch_shm_manager") &&
        system.folder(join_path(folder, "lib")).lists("libshm.so") &&
        contains(system.text(join_path(folder, "__init__.py")), "torch_shm_manager")) {
        return Gap{Gap::Kind::no_core_module, "bin/torch_shm_manager"};
    }
    // The one requirement that the import itself uses. The others are needed later, if at all.
    const std::string module = "typing_extensions";
    const auto has_it = [&](const std::string& entry) {
        return system.folder(entry).may_hold(module + ".py") || system.folder(entry).lists(module);
    };
    const auto names_it = [&module](const std::string& text) {
        return replace_all(text, "-", "_").starts_with(module);
    };
    if (std::ranges::none_of(torch.python.search_path, has_it) &&
        std::ranges::any_of(requirements(system, torch.build), names_it)) {
        return Gap{Gap::Kind::no_requirement, module};
    }
    return std::nullopt;
}

}  // namespace torch_env::torch
