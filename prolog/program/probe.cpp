#include "program/probe.hpp"

namespace torch_env::program {
namespace {

constexpr std::string_view marker{"\0torch-env\0", 11};

// Python 2 must be able to compile this. Leaving by _exit skips the exit handlers of start-up hooks.
constexpr std::string_view bootstrap = R"py(
import sys, posix
posix.write(1, ("\0torch-env\0" "2\0version\0" "%d.%d.%d\0" % sys.version_info[:3]).encode())
if sys.version_info >= (3, 6):
    sys.path[:] = [sys.argv[1]] + sys.path[sys.path[:1] == [""]:]
    import torch_env_probe
    del sys.path[0]
    from MODULE import FUNCTION
    FUNCTION(*sys.argv[2:])
posix._exit(0)
)py";

}  // namespace

Strings Record::rest(std::size_t first) const {
    return {fields_.begin() + static_cast<std::ptrdiff_t>(std::min(first, fields_.size())), fields_.end()};
}

ProcessRequest code_request(const Program& program, const Environment& environment, std::string_view code,
                            const Strings& arguments) {
    ProcessRequest request{{program.interpreter, "-B"}, program.environment(environment), program.directory};
    for (const std::string& flag : program.flags) {
        if (flag != "-i" && flag != "-v" && flag != "-x") {
            request.arguments.push_back(flag);
        }
    }
    request.arguments.insert(request.arguments.end(), {"-c", std::string(code)});
    request.arguments.insert(request.arguments.end(), arguments.begin(), arguments.end());
    request.environment.unset("PYTHONINSPECT");
    return request;
}

std::string probe_call(std::string_view module, std::string_view function) {
    return replace_all(replace_all(bootstrap, "MODULE", module), "FUNCTION", function);
}

std::optional<std::vector<Record>> read_records(std::string_view output) {
    const std::size_t start = output.find(marker);
    if (start == std::string_view::npos) {
        return std::nullopt;
    }
    const Strings fields = split(output.substr(start + marker.size()), '\0', Empty::keep);
    std::vector<Record> records;
    for (auto field = fields.begin(); field != fields.end();) {
        // The count is the last line, in case a hook printed between two records.
        const std::optional<long> count = parse_integer(field->substr(field->rfind('\n') + 1));
        if (!count || *count < 1 || *count >= fields.end() - field) {
            break;
        }
        records.emplace_back(Strings(field + 1, field + 1 + *count));
        field += 1 + *count;
    }
    return records;
}

}  // namespace torch_env::program
