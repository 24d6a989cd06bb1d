#include "job/provided.hpp"

#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "torch/runtime.hpp"

namespace torch_env {
namespace {

template <class T>
Json or_nil(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

// `library` lies in ROOT/lib or ROOT/lib64, and some file under ROOT has a line of `key` and the release.
Json toolkit(loader::System& system, const std::string& library, const Strings& files, std::string_view key) {
    for (const std::string& file : files) {
        for (const std::string& line :
             split_lines(system.text(join_path(parent_path(parent_path(library)), file)))) {
            if (line.starts_with(key)) {
                return {{"path", library}, {"release", trim(line.substr(key.size()))}};
            }
        }
    }
    return {{"path", library}};
}

}  // namespace

Json provided_runtimes(loader::System& system, const Environment& environment) {
    const torch::Runtime runtime = torch::inspect_runtime(system, environment);
    Json provided = {{"cuda", Json::array()}, {"cudnn", Json::array()}};
    for (const torch::CudaRuntime& cuda : runtime.cuda) {
        provided["cuda"].push_back({{"path", cuda.path},
                                    {"major", cuda.major},
                                    {"release", cuda.release ? Json(cuda.release->str()) : Json()},
                                    {"newest_gcc", or_nil(cuda.newest_gcc)},
                                    {"from_system", cuda.from_system}});
    }
    for (const torch::Cudnn& cudnn : runtime.cudnn) {
        provided["cudnn"].push_back({{"path", cudnn.path},
                                     {"version", cudnn.version.str()},
                                     {"cuda", or_nil(cudnn.cuda_major)},
                                     {"from_system", cudnn.from_system}});
    }
    if (const auto& cxx = runtime.libstdcxx) {
        provided["libstdcxx"] = {{"path", cxx->path},
                                 {"glibcxx", cxx->glibcxx.str()},
                                 {"from_system", cxx->rule != loader::Rule::library_path}};
    }
    if (runtime.hip) {
        provided["rocm"] = toolkit(system, *runtime.hip, {".info/version"}, "");
    }
    if (runtime.ascend) {
        provided["cann"] =
            toolkit(system, *runtime.ascend,
                    {"ascend_toolkit_install.info", "aarch64-linux/ascend_toolkit_install.info",
                     "x86_64-linux/ascend_toolkit_install.info"},
                    "version=");
    }
    return provided;
}

}  // namespace torch_env
