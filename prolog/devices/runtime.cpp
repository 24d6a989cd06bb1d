#include "devices/runtime.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/files.hpp"
#include "core/process.hpp"
#include "core/wire.hpp"
#include "devices/hooks.hpp"

namespace torch_env::devices {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RuntimeAnswer, error, devices, architectures, release, broke_down)

namespace {

// What goes wrong before this is printed is not the runtime's doing: a broken LD_PRELOAD, say.
constexpr std::string_view runtime_marker = "\ntorch-env: asking the runtime\n";

}  // namespace

std::string RuntimeAnswer::text() const {
    if (!works()) {
        return error.empty() ? "it counts no device" : error;
    }
    const std::set<std::string> kinds(architectures.begin(), architectures.end());
    return fmt::format("it can use {} device{}{}{}", devices, devices == 1 ? "" : "s",
                       kinds.empty() ? "" : fmt::format(" ({})", join({kinds.begin(), kinds.end()}, " ")),
                       release.empty() ? "" : ", and serves up to release " + release);
}

RuntimeAnswer runtime_error(const char* call, int code, const char* name) {
    return {fmt::format("{}: error {}{}", call, code, name == nullptr ? "" : fmt::format(" ({})", name))};
}

Json runtime_json(const std::optional<RuntimeAnswer>& answer) {
    return answer ? Json(*answer) : Json();
}

std::optional<RuntimeAnswer> runtime_from(const Json& json) {
    return json.is_object() ? std::optional(json.get<RuntimeAnswer>()) : std::nullopt;
}

std::optional<RuntimeAnswer> ask_runtime(Stack stack, const std::string& library, Environment environment,
                                         Deadline deadline) {
    // The runtimes keep caches and logs there.
    environment.set("HOME", "/dev/null");
    const auto seconds = std::chrono::round<std::chrono::seconds>(deadline.left()).count();
    const auto outcome = run_process({{join_path(installation_prefix(), "bin/torch-env"), "runtime",
                                       std::string(stack_name(stack)), library},
                                      environment},
                                     deadline);
    const std::size_t marker = outcome ? outcome->output.find(runtime_marker) : std::string::npos;
    if (marker == std::string::npos) {
        return std::nullopt;
    }
    if (const auto answer = wire::decode(outcome->output.substr(marker + runtime_marker.size()))) {
        return runtime_from(*answer);
    }
    return RuntimeAnswer{.error = outcome->timed_out ? fmt::format("it gave no answer in {} s", seconds)
                                                     : "the process that called it " + outcome->ending(),
                         .broke_down = true};
}

int answer_for_runtime(Stack stack, const std::string& library) {
    const TaskHooks* const hooks = node::vendor_of(stack).hooks;
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    // What the library prints must not get into the answer.
    const Descriptor answer(dup(STDOUT_FILENO));
    dup2(STDERR_FILENO, STDOUT_FILENO);
    write_all(answer.get(), runtime_marker);
    void* const loaded =
        hooks == nullptr || hooks->call_runtime == nullptr ? nullptr : dlopen(library.c_str(), RTLD_LAZY);
    write_all(answer.get(),
              wire::encode(runtime_json(loaded == nullptr ? std::nullopt : hooks->call_runtime(loaded))));
    return 0;
}

}  // namespace torch_env::devices
