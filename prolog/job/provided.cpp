#include "job/provided.hpp"

#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/platform.hpp"
#include "node/vendor.hpp"
#include "torch/runtime.hpp"

namespace torch_env {
namespace {

template <class T>
Json or_nil(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

Json describe(loader::System& system, const Toolkit& toolkit, const std::string& library) {
    for (const std::string& file : split(toolkit.release_files, ' ')) {
        for (const std::string& line :
             split_lines(system.text(join_path(parent_path(parent_path(library)), file)))) {
            if (line.starts_with(toolkit.release_key)) {
                return {{"path", library}, {"release", trim(line.substr(toolkit.release_key.size()))}};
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
    for (const Toolkit* toolkit : all_toolkits()) {
        if (toolkit->runtime_library.empty()) {
            continue;
        }
        for (const loader::Library& library :
             loader::find_libraries(system, environment, toolkit->runtime_library)) {
            if (library.file->usable()) {
                provided[stack_name(toolkit->stack)] = describe(system, *toolkit, library.path);
                break;
            }
        }
    }
    return provided;
}

Strings gpu_architectures(Machine& machine, Lua& lua) {
    node::Devices gpus;
    if (machine.kind != nullptr) {
        gpus = machine.kind->accelerators.of(Stack::cuda).devices;
    } else {
        const node::Topology topology = node::load_topology(machine.source).value_or(node::Topology{});
        gpus = node::find_accelerators(topology, machine.source).of(Stack::cuda).devices;
        // With no answer they stay unknown.
        static_cast<void>(node::vendor_of(Stack::cuda).look_up_architectures(lua, gpus));
    }
    Strings architectures;
    std::ranges::transform(gpus, std::back_inserter(architectures), &node::Accelerator::architecture);
    return architectures;
}

}  // namespace torch_env
