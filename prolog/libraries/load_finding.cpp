#include "libraries/load_finding.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/check.hpp"
#include "core/files.hpp"
#include "job/module_search.hpp"
#include "torch/packages.hpp"

namespace torch_env::libraries {

const Check library_missing({
    .id = "library.missing",
    .needs = Needs::libraries,
    .text = R"(
A library that PyTorch or a compiled package needs is in none of the places where the dynamic loader looks.

A PyTorch built on the cluster needs the cuda and cudnn modules that it was built with. One from pip needs its `nvidia-*` wheels, which `--no-deps` and some lock files leave out. Trust the library named in the report: torch's own message often blames libcublas, which is only the first that it tries to rescue.

For a batch script or another program whose PyTorch is not known, it means that the profile's modules provide no CUDA runtime. `torch-env list` shows the profiles that work here.)",
});

const Check library_symbol_version({
    .id = "library.symbol-version",
    .needs = Needs::libraries,
    .text = R"(
A library is found, but is too old: it lacks a symbol version such as `GLIBCXX_3.4.29` or `GLIBC_2.28`.

The report names the copy that wins and the rule that finds it. If it is the system's libstdc++ or a module's, load a newer gcc module. If it is conda's, update it with conda: conda's RPATH comes before any module. No module can replace glibc, so a missing `GLIBC_` version needs an older build of the package, a newer node or a container.

For a program whose PyTorch is not known, it means that the profile does not provide the libstdc++ that the site requires.)",
});

const Check library_symbol({
    .id = "library.symbol",
    .needs = Needs::libraries,
    .text = R"(
A library has the right name, but lacks a function that another one calls.

Usually two releases are mixed: a folder on LD_LIBRARY_PATH, or LD_PRELOAD, puts an older libnvJitLink, libcublasLt or libnccl ahead of the one that came with PyTorch. `ldd` shows nothing wrong, since the names match. Take that folder off the path, or use the profile that this PyTorch was built for.)",
});

const Check library_broken({
    .id = "library.broken",
    .needs = Needs::libraries,
    .text = R"(
The file that stands where a library should be is empty, cut short, unreadable, a link that leads nowhere, or not a library.

An installation that ran out of quota leaves such files, and so does a scratch file system that purges old ones. Reinstall the package that the report names. If the file is a stray one on LD_LIBRARY_PATH, remove it or take its folder off the path.)",
});

const Check library_architecture({
    .id = "library.architecture",
    .needs = Needs::libraries,
    .text = R"(
A library, or PyTorch as a whole, was built for another processor architecture than this node's.

This happens when x86 and Arm nodes share a home folder. Keep one environment per architecture, and create each on a node of that kind.)",
});

const Check library_executable_stack({
    .id = "library.executable-stack",
    .needs = Needs::libraries,
    .text = R"(
A library asks for an executable stack, which glibc 2.41 and later no longer grant to a running program.

Older PyTorch builds do this. Install a newer one, or set `GLIBC_TUNABLES=glibc.rtld.execstack=2`.)",
});

const Check library_page_size({
    .id = "library.page-size",
    .needs = Needs::libraries,
    .text = R"(
A library is laid out for smaller memory pages than this node's kernel uses.

Arm nodes often use 64 KiB pages, and some older wheels assume 4 KiB. Install a newer build, or link the library again with `-Wl,-z,max-page-size=65536`.)",
});

const Check library_address_space({
    .id = "library.address-space",
    .needs = Needs::libraries,
    .text = R"(
The libraries need more address space than `ulimit -v` allows. The loader's own message is "failed to map segment from shared object".

Slurm copies your limits from the login node to the job. Remove `ulimit -v` from your shell's start-up files, or submit with `--propagate=NONE`.)",
});

const Check library_noexec({
    .id = "library.noexec",
    .needs = Needs::libraries,
    .text = R"(
A library is on a file system that is mounted `noexec`, so its code cannot be mapped.

Move the environment to a file system that allows programs to run.)",
});

namespace {

using loader::Defect;
using torch::Fault;
using Kind = loader::LoadFailure::Kind;

std::string stem_of(const std::string& name) {
    const std::string file = file_name(name);
    return file.substr(0, file.find(".so"));
}

std::string places_text(const std::vector<loader::Place>& places) {
    Strings parts;
    for (const loader::Rule rule : {loader::Rule::rpath, loader::Rule::library_path, loader::Rule::runpath}) {
        const auto count = std::ranges::count(places, rule, &loader::Place::rule);
        if (count > 0) {
            parts.push_back(fmt::format("{} folder{} of {}", count, count == 1 ? "" : "s", rule_name(rule)));
        } else if (rule == loader::Rule::library_path) {
            parts.emplace_back("no LD_LIBRARY_PATH");
        }
    }
    return join(parts, ", ") + ", ld.so.cache and the system's folders";
}

Finding unusable(const Fault& fault, const loader::Library& library, const loader::Host& host) {
    const loader::ElfFile& file = *library.file;
    const std::string need = fmt::format("{} needs {}", subject_of(fault), file_name(fault.failure.name));
    if (file.defect == Defect::foreign) {
        return {.id = library_architecture,
                .summary = fmt::format("{}, and the file {}, but this node is {}", need, file.problem,
                                       loader::machine_name(host.machine)),
                .cause = {Cause::Kind::other_machine}};
    }
    return {
        .id = library_broken,
        .summary = fmt::format("{}, and the file {}", need, file.usable() ? "is a program" : file.problem)};
}

// `names` are all the libraries that are not found.
Finding missing(const Job& job, const Fault& fault, Strings names) {
    const loader::LoadFailure& failure = fault.failure;
    for (const loader::Library& library : failure.passed_over) {
        if (library.file->defect != Defect::absent || library.place.rule != loader::Rule::path) {
            Finding finding = unusable(fault, library, job.system().host());
            finding.evidence.push_back({"file", describe_library(job, library)});
            finding.cause.file = library.path;
            return finding;
        }
    }
    if (contains(failure.name, "/")) {
        return {.id = library_missing,
                .summary = fmt::format("{} needs {}, which is gone from its own folder", subject_of(fault),
                                       file_name(failure.name)),
                .evidence = {{"file", failure.name}},
                .cause = {Cause::Kind::no_library}};
    }
    // The first that ld.so misses is chance. libcudart says at once that the whole toolkit is absent.
    std::erase(names, failure.name);
    names.insert(names.begin(), failure.name);
    std::stable_partition(names.begin(), names.end(),
                          [](const std::string& name) { return name.starts_with("libcudart."); });
    Finding finding{
        .id = library_missing,
        .summary = fmt::format("{} needs {}, which is not found", subject_of(fault), names.front()),
        .cause = {.kind = Cause::Kind::no_library, .needs = names.front()}};
    if (names.size() > 1) {
        finding.evidence.push_back({"also_missing", join({names.begin() + 1, names.end()}, " ")});
    }
    finding.evidence.push_back({"searched", places_text(failure.searched)});
    return finding;
}

Finding old_version(const Fault& fault) {
    const loader::LoadFailure& failure = fault.failure;
    const std::string family = failure.version.substr(0, failure.version.rfind('_'));
    const auto highest = failure.library ? failure.library->file->highest_version(family) : std::nullopt;
    return {.id = library_symbol_version,
            .summary = fmt::format("{} needs {}, and the {} it would load {}", subject_of(fault),
                                   failure.version, stem_of(failure.name),
                                   highest ? "stops at " + highest->str() : "does not define it"),
            .cause = {.kind = Cause::Kind::old_library, .needs = failure.version}};
}

Finding undefined_symbol(const Fault& fault) {
    const loader::LoadFailure& failure = fault.failure;
    const std::string symbol = symbol_text(failure.symbol);
    Finding finding{.id = library_symbol,
                    .summary = failure.library
                                   ? fmt::format("{} needs {}, which the {} it would load lacks",
                                                 subject_of(fault), symbol, stem_of(failure.library->path))
                                   : fmt::format("{} needs {}, which none of its libraries defines",
                                                 subject_of(fault), symbol),
                    .cause = {.kind = Cause::Kind::no_symbol, .needs = failure.symbol}};
    if (symbol != failure.symbol) {
        finding.evidence.push_back({"symbol", failure.symbol});
    }
    return finding;
}

Finding unmappable(const Fault& fault, const loader::Host& host) {
    constexpr unsigned mebibyte_bits = 20;
    const loader::LoadFailure& failure = fault.failure;
    const std::string name = file_name(failure.name);
    switch (failure.kind) {
        case Kind::executable_stack:
            return {.id = library_executable_stack,
                    .summary = fmt::format("{} asks for an executable stack, which glibc {} refuses", name,
                                           host.glibc.str())};
        case Kind::alignment:
            return {.id = library_page_size,
                    .summary = fmt::format("{} is laid out for smaller pages than this node's {} KiB", name,
                                           host.page_size / 1024)};
        case Kind::address_space:
            return {.id = library_address_space,
                    .summary = fmt::format(
                        "{}'s libraries take over {} MiB of address space, and ulimit -v allows {} MiB",
                        subject_of(fault), failure.bytes >> mebibyte_bits,
                        host.address_limit.value_or(0) >> mebibyte_bits),
                    .cause = {Cause::Kind::resource_limit}};
        default:
            return {.id = library_noexec,
                    .summary = fmt::format("{} is on a file system that is mounted noexec", name)};
    }
}

}  // namespace

std::string describe_library(const Job& job, const loader::Library& library) {
    std::string path = job.system().tidy(library.path);
    if (library.place.rule == loader::Rule::path) {
        return path;
    }
    std::string origin(rule_name(library.place.rule));
    if (library.place.rule == loader::Rule::rpath || library.place.rule == loader::Rule::runpath) {
        origin += " of " + file_name(library.place.source);
    }
    if (const auto package =
            job.interpreter ? torch::owner_of(job.system(), *job.interpreter, path) : std::nullopt) {
        origin += ", from " + package->str();
    } else if (const auto module = library.from_system() ? std::nullopt : module_of(job, path)) {
        origin += ", from module " + *module;
    }
    return fmt::format("{}  ({})", path, origin);
}

std::string subject_of(const Fault& fault) {
    if (fault.package != nullptr) {
        return fault.package->name;
    }
    return fault.stage == Fault::Stage::cudnn ? "cuDNN" : "PyTorch";
}

std::string symbol_text(const std::string& symbol) {
    constexpr std::size_t longest = 70;
    const std::unique_ptr<char, void (*)(void*)> demangled(
        symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr) : nullptr,
        std::free);
    std::string text = demangled ? demangled.get() : symbol;
    text = text.substr(0, text.find('('));
    return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

std::string first_line(const std::string& error) {
    constexpr std::size_t longest = 400;
    const Strings lines = split(error, '\n');
    std::string line = lines.empty() ? "" : lines.front();
    line += lines.size() > 1 && trim(line).ends_with(':') ? lines[1] : "";
    return line.size() > longest ? line.substr(0, line.rfind(' ', longest)) + " ..." : line;
}

Finding load_finding(const Job& job, const torch::Diagnosis& diagnosis) {
    const Fault& fault = diagnosis.fault;
    const loader::LoadFailure& failure = fault.failure;
    Finding finding;
    if (failure.kind == Kind::missing) {
        finding = missing(job, fault, diagnosis.all_missing);
    } else if (failure.kind == Kind::broken && failure.library) {
        finding = unusable(fault, *failure.library, job.system().host());
    } else if (failure.kind == Kind::version) {
        finding = old_version(fault);
    } else {
        finding =
            failure.kind == Kind::symbol ? undefined_symbol(fault) : unmappable(fault, job.system().host());
    }
    finding.cause.package = fault.package != nullptr ? fault.package->name : "torch";
    if (finding.cause.needs.empty()) {
        finding.cause.needs = file_name(failure.name);
    }
    // What Python opens by its path is asked for by the interpreter, which tells the user nothing.
    if (failure.needed_by && !contains(failure.name, "/")) {
        loader::Library user = *failure.needed_by;
        if (user.place.rule != loader::Rule::library_path && user.place.rule != loader::Rule::preload) {
            user.place.rule = loader::Rule::path;
        }
        finding.evidence.insert(finding.evidence.begin(), {"needed_by", describe_library(job, user)});
    }
    if (failure.library) {
        finding.cause.file = finding.cause.file.empty() ? failure.library->path : finding.cause.file;
        finding.evidence.push_back({"would_load", describe_library(job, *failure.library)});
    }
    if (diagnosis.hidden) {
        finding.evidence.push_back({"hides", describe_library(job, *diagnosis.hidden)});
    }
    return finding;
}

}  // namespace torch_env::libraries
