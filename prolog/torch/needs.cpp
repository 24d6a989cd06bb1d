#include "torch/needs.hpp"

#include <algorithm>

#include "torch/import_model.hpp"

namespace torch_env::torch {

std::string module_kind_for(std::string_view library_name) {
    const std::string_view stem = library_name.substr(0, library_name.find(".so"));
    if (stem.starts_with("libcudnn")) {
        return "cudnn";
    }
    static const Strings toolkit = {"libcudart", "libcublas", "libcublasLt",  "libcufft",    "libcufile",
                                    "libcupti",  "libcurand", "libcusolver",  "libcusparse", "libnvJitLink",
                                    "libnvjpeg", "libnvrtc",  "libnvToolsExt"};
    static const Strings compiler = {"libstdc++",   "libgcc_s",    "libgomp",
                                     "libgfortran", "libquadmath", "libatomic"};
    if (contains(toolkit, stem)) {
        return "cuda";
    }
    return contains(compiler, stem) ? "gcc" : "";
}

LibraryNeeds needs_of(loader::System& system, const Installation& torch, const Environment& environment) {
    const ImportModel own = survey_own_libraries(system, torch, environment);
    Strings outside = own.process.absent();
    std::optional<Version> glibcxx;
    for (const loader::Object& object : own.process.objects()) {
        if (object.from_system()) {
            outside.push_back(object.name);
        } else {
            glibcxx = std::max(glibcxx, object.file->highest_version_needed("GLIBCXX"));
        }
    }

    LibraryNeeds needs;
    for (const std::string_view name : outside) {
        needs.cuda = needs.cuda || module_kind_for(name) == "cuda";
        if (constexpr std::string_view cudnn = "libcudnn.so."; name.starts_with(cudnn)) {
            const Version major = Version::of(name.substr(cudnn.size()));
            const Version built = cudnn_built_with(system, torch.build).value_or(major);
            needs.cudnn = built.part(0) == major.part(0) ? built.series() : major;
        } else if (name.starts_with("libstdc++.so")) {
            needs.glibcxx = glibcxx;
        }
    }
    return needs;
}

}  // namespace torch_env::torch
