#include "checks/library.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/files.hpp"

namespace torch_env::checks {
namespace {

using loader::Defect;
using Kind = loader::LoadFailure::Kind;

std::string stem_of(const std::string& name) {
    const std::string file = file_name(name);
    return file.substr(0, file.find(".so"));
}

std::string places_text(const std::vector<loader::Place>& places) {
    Strings parts;
    for (const loader::Rule rule : {loader::Rule::rpath, loader::Rule::library_path, loader::Rule::runpath}) {
        const auto count = std::count_if(places.begin(), places.end(),
                                         [rule](const loader::Place& place) { return place.rule == rule; });
        if (count > 0) {
            parts.push_back(concat(count, count == 1 ? " folder of " : " folders of ", rule_name(rule)));
        } else if (rule == loader::Rule::library_path) {
            parts.emplace_back("no LD_LIBRARY_PATH");
        }
    }
    return join(parts, ", ") + ", ld.so.cache and the system's folders";
}

Finding unusable(const LoadFault& fault, const loader::Library& library) {
    const loader::ElfFile& file = *library.file;
    const std::string need = concat(fault.subject, " needs ", file_name(fault.failure.name));
    if (file.defect == Defect::foreign) {
        return {.id = "library.architecture",
                .summary = concat(need, ", and the file ", file.problem, ", but this node is ",
                                  loader::machine_name(fault.host.machine))};
    }
    return {.id = "library.broken",
            .summary = concat(need, ", and the file ", file.usable() ? "is a program" : file.problem)};
}

Finding missing(const LoadFault& fault, const DescribeLibrary& describe) {
    const loader::LoadFailure& failure = fault.failure;
    for (const loader::Library& library : failure.passed_over) {
        if (library.file->defect != Defect::absent || library.place.rule != loader::Rule::path) {
            Finding finding = unusable(fault, library);
            finding.evidence.push_back({"file", describe(library)});
            return finding;
        }
    }
    if (contains(failure.name, "/")) {
        return {.id = "library.missing",
                .summary = concat(fault.subject, " needs ", file_name(failure.name),
                                  ", which is gone from its own folder"),
                .evidence = {{"file", failure.name}}};
    }
    // The first that ld.so misses is chance. libcudart says at once that the whole toolkit is absent.
    Strings names = fault.all_missing;
    std::erase(names, failure.name);
    names.insert(names.begin(), failure.name);
    std::stable_partition(names.begin(), names.end(),
                          [](const std::string& name) { return name.starts_with("libcudart."); });
    Finding finding{.id = "library.missing",
                    .summary = concat(fault.subject, " needs ", names.front(), ", which is not found")};
    if (names.size() > 1) {
        finding.evidence.push_back({"also_missing", join({names.begin() + 1, names.end()}, " ")});
    }
    finding.evidence.push_back({"searched", places_text(failure.searched)});
    return finding;
}

Finding old_version(const LoadFault& fault) {
    const loader::LoadFailure& failure = fault.failure;
    const std::string family = failure.version.substr(0, failure.version.rfind('_'));
    const auto highest = failure.library ? failure.library->file->highest_version(family) : std::nullopt;
    return {
        .id = "library.symbol-version",
        .summary = concat(fault.subject, " needs ", failure.version, ", and the ", stem_of(failure.name),
                          " it would load ", highest ? "stops at " + highest->str() : "does not define it")};
}

Finding undefined_symbol(const LoadFault& fault) {
    const loader::LoadFailure& failure = fault.failure;
    const std::string symbol = symbol_text(failure.symbol);
    Finding finding{
        .id = "library.symbol",
        .summary = failure.library
                       ? concat(fault.subject, " needs ", symbol, ", which the ",
                                stem_of(failure.library->path), " it would load lacks")
                       : concat(fault.subject, " needs ", symbol, ", which none of its libraries defines")};
    if (symbol != failure.symbol) {
        finding.evidence.push_back({"symbol", failure.symbol});
    }
    return finding;
}

Finding unmappable(const LoadFault& fault) {
    constexpr unsigned mebibyte_bits = 20;
    const loader::LoadFailure& failure = fault.failure;
    const std::string name = file_name(failure.name);
    switch (failure.kind) {
        case Kind::executable_stack:
            return {.id = "library.executable-stack",
                    .summary = concat(name, " asks for an executable stack, which glibc ",
                                      fault.host.glibc.str(), " refuses")};
        case Kind::alignment:
            return {.id = "library.page-size",
                    .summary = concat(name, " is laid out for smaller pages than this node's ",
                                      fault.host.page_size / 1024, " KiB")};
        case Kind::address_space:
            return {
                .id = "library.address-space",
                .summary = concat(fault.subject, "'s libraries take over ", failure.bytes >> mebibyte_bits,
                                  " MiB of address space, and ulimit -v allows ",
                                  fault.host.address_limit.value_or(0) >> mebibyte_bits, " MiB")};
        default:
            return {.id = "library.noexec",
                    .summary = concat(name, " is on a file system that is mounted noexec")};
    }
}

}  // namespace

std::string symbol_text(const std::string& symbol) {
    constexpr std::size_t longest = 70;
    const std::unique_ptr<char, void (*)(void*)> demangled(
        symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
        std::free);
    std::string text = demangled ? demangled.get() : symbol;
    text = text.substr(0, text.find('('));
    return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

Finding load_finding(const LoadFault& fault, const DescribeLibrary& describe) {
    const loader::LoadFailure& failure = fault.failure;
    Finding finding;
    if (failure.kind == Kind::missing) {
        finding = missing(fault, describe);
    } else if (failure.kind == Kind::broken && failure.library) {
        finding = unusable(fault, *failure.library);
    } else if (failure.kind == Kind::version) {
        finding = old_version(fault);
    } else {
        finding = failure.kind == Kind::symbol ? undefined_symbol(fault) : unmappable(fault);
    }
    // What Python opens by its path is asked for by the interpreter, which tells the user nothing.
    if (failure.needed_by && !contains(failure.name, "/")) {
        loader::Library user = *failure.needed_by;
        if (user.place.rule != loader::Rule::library_path && user.place.rule != loader::Rule::preload) {
            user.place.rule = loader::Rule::path;
        }
        finding.evidence.insert(finding.evidence.begin(), {"needed_by", describe(user)});
    }
    if (failure.library) {
        finding.evidence.push_back({"would_load", describe(*failure.library)});
    }
    if (fault.hidden) {
        finding.evidence.push_back({"hides", describe(*fault.hidden)});
    }
    return finding;
}

}  // namespace torch_env::checks
