// Miniature installations of torch, with real ELF files. tests/real has the real ones.
#include "support/catch.hpp"
#include "support/elf_builder.hpp"
#include "torch/diagnosis.hpp"
#include "torch/needs.hpp"

namespace torch_env::torch {
namespace {

using Kind = loader::LoadFailure::Kind;

// In the shape of torch 2.1 to 2.5.
constexpr const char* falls_back = R"py(
def _preload_cuda_deps(lib_folder, lib_name): ...
def _load_global_deps():
    try:
        ctypes.CDLL('libtorch_global_deps.so')
    except OSError:
        cuda_libs = {
            'cublas': 'libcublas.so.*[0-9]',
            'cuda_runtime': 'libcudart.so.*[0-9]',
        }
)py";

struct Miniature {
    test::TempDir root;
    Environment environment;
    Installation torch{{"/bin/true", {root / "site", root / "other"}, {".so"}, root.path()},
                       {root / "site/torch", "2.3.0+cu121", {Stack::cuda, "12.1"}}};

    Miniature() {
        root.write("site/torch/__init__.py", falls_back);
        const std::string wheels = "$ORIGIN/../../nvidia/cuda_runtime/lib:$ORIGIN/../../nvidia/cublas/lib";
        build("site/torch/lib/libtorch_global_deps.so", {.needs = {"libcudart.so.12"}, .rpath = wheels});
        build("site/torch/lib/libc10.so", {.needs = {"libcublas.so.12"},
                                           .defines = {"_ZN3c105ErrorC2ENS_14SourceLocationESs"},
                                           .rpath = wheels});
        build("site/torch/_C.so", {.needs = {"libc10.so"}, .rpath = "$ORIGIN/lib"});
    }
    std::string build(const std::string& name, const test::ElfSpec& spec = {}) const {
        return test::elf_builder().build(root / name, spec);
    }
    void install_wheels(const std::string& site) const {
        build(site + "/nvidia/cuda_runtime/lib/libcudart.so.12");
        build(site + "/nvidia/cublas/lib/libcublas.so.12",
              {.needs = {"libcublasLt.so.12"}, .uses = {"cublasLtNew"}, .runpath = "$ORIGIN"});
        build(site + "/nvidia/cublas/lib/libcublasLt.so.12", {.defines = {"cublasLtNew"}});
    }
    std::optional<Diagnosis> fault(const std::vector<CompiledPackage>& packages = {}) {
        const Forecast result = forecast(system.emplace(), torch, packages, environment);
        return result.faults.empty() ? std::nullopt
                                     : std::optional(diagnose(*system, torch, environment, result.faults[0]));
    }

    std::optional<loader::System> system;  // a new one for each question, since it remembers the files
};

TEST_CASE("version.py is read as each release and editor writes it", "[torch]") {
    const test::TempDir root;
    const auto platform_of = [&root](const std::string& text) {
        root.write("version.py", text);
        return read_build(root.path()).value().platform.profile_name();
    };
    CHECK(platform_of("__version__ = '1.13.1+cu117'\ncuda = '11.7'\nhip = None\n") == "cu117");
    CHECK(platform_of("__version__ = '2.3.1.post300'\ncuda: Optional[str] = \"12.0\"  # built\n") == "cu120");
    CHECK(platform_of("\xEF\xBB\xBF__version__ = '2.6.0'\r\ncuda: Optional[str] = None\r\n") == "cpu");
    CHECK(platform_of("__version__ = '2.5.1+rocm6.2'\ncuda = None\nhip = '6.2.41133-dd7f9'\n") == "rocm6.2");
    for (const char* text : {"", "=\n'", "\x7f\x45LF"}) {
        root.write("version.py", text);
        CHECK_FALSE(read_build(root.path()));
    }
}

TEST_CASE("The missing library is named, not the one that torch blames", "[torch][native]") {
    Miniature mini;
    const Diagnosis diagnosis = mini.fault().value();
    CHECK(diagnosis.fault.failure.name == "libcudart.so.12");
    CHECK(diagnosis.all_missing == Strings{"libcudart.so.12", "libcublas.so.12"});
    CHECK(needs_of(mini.system.emplace(), mini.torch, {}).cuda);

    mini.install_wheels("site");
    CHECK_FALSE(mini.fault());
    CHECK_FALSE(needs_of(mini.system.emplace(), mini.torch, {}).cuda);
}

TEST_CASE("torch rescues wheels in another folder only if its first library fails", "[torch][native]") {
    Miniature mini;
    mini.install_wheels("other");
    CHECK_FALSE(mini.fault());

    mini.build("cuda/libcudart.so.12");
    mini.environment.set("LD_LIBRARY_PATH", mini.root / "cuda");
    CHECK(mini.fault().value().fault.failure.name == "libcublas.so.12");
}

TEST_CASE("A stranger on the library path is traced to the copy that it hides", "[torch][native]") {
    Miniature mini;
    mini.install_wheels("site");
    const std::string stranger = mini.build("cuda/libcublasLt.so.12", {.defines = {"cublasLtOld"}});
    mini.environment.set("LD_LIBRARY_PATH", mini.root / "cuda");

    const Diagnosis diagnosis = mini.fault().value();
    CHECK(diagnosis.fault.failure.kind == Kind::symbol);
    CHECK(diagnosis.fault.failure.library.value().path == stranger);
    CHECK(diagnosis.hidden.value().path.ends_with("nvidia/cublas/lib/libcublasLt.so.12"));
}

TEST_CASE("An extension is judged on top of torch, and its ABI is told from its release", "[torch][native]") {
    Miniature mini;
    mini.install_wheels("site");
    const auto mismatch = [&mini](const std::string& symbol) {
        const std::string file = mini.build("site/kernels/_C.so", {.needs = {"libc10.so"}, .uses = {symbol}});
        const auto diagnosis = mini.fault({{.name = "kernels", .files = {file}, .links_to_torch = true}});
        return diagnosis ? std::optional(diagnosis->mismatch) : std::nullopt;
    };
    const std::string error = "_ZN3c105ErrorC2ENS_14SourceLocationE";
    CHECK_FALSE(mismatch(error + "Ss"));
    CHECK(mismatch(error + "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE") ==
          Diagnosis::Mismatch::new_abi);
    CHECK(mismatch("_ZN3c104cuda9SetDeviceEi") == Diagnosis::Mismatch::release);
}

TEST_CASE("The GPU architectures are the longest list among the build's strings", "[torch]") {
    Miniature mini;
    CHECK_FALSE(gpu_architectures(mini.system.emplace(), mini.torch.build));
    mini.build("site/torch/lib/libtorch_python.so",
               {.constants = {"sm_count", "sm_80", "sm_80 sm_90a compute_90"}});
    CHECK(gpu_architectures(mini.system.emplace(), mini.torch.build).value() ==
          Strings{"sm_80", "sm_90a", "compute_90"});
}

}  // namespace
}  // namespace torch_env::torch
