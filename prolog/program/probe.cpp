#include "program/probe.hpp"

#include "core/files.hpp"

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
    arguments = torch_env_probe.begin(sys.argv.pop())
    from MODULE import FUNCTION
    FUNCTION(*arguments)
posix._exit(0)
)py";

// Only options that bear on compiling or importing. The others' values are the user's, and -W can name a
// module to import.
bool matters_to_probe(const std::string& flag) {
    if (flag.starts_with("-X")) {
        return is_one_of(flag.substr(2, flag.find('=') - 2),
                         "utf8 frozen_modules gil int_max_str_digits lazy_imports");
    }
    return !flag.starts_with("-W") && !is_one_of(flag, "-i -v -x");
}

}  // namespace

Strings Record::rest(std::size_t first) const {
    return {fields_.begin() + static_cast<std::ptrdiff_t>(std::min(first, fields_.size())), fields_.end()};
}

ProcessRequest probe_request(const Program& program, const Environment& environment, std::string_view module,
                             std::string_view function, const Strings& arguments) {
    // With -S the probe itself does what `site` would.
    ProcessRequest request{
        {program.interpreter, "-B", "-S"}, program.environment(environment), program.directory};
    for (const std::string& flag : program.flags) {
        if (matters_to_probe(flag)) {
            // Python knows no --option=value, and rejects it just as well without the value.
            request.arguments.push_back(
                flag.substr(0, flag.find_first_of(flag.starts_with("--") ? "= \t\n" : " \t\n", 2)));
        }
    }
    request.arguments.insert(
        request.arguments.end(),
        {"-c", replace_all(replace_all(bootstrap, "MODULE", module), "FUNCTION", function),
         shared_file("python"), contains(program.flags, "-S") ? "" : "site"});
    // A Python in an image is reached by the runtime's line, which starts from a folder of this host.
    if (program.container) {
        const Strings& line = program.container->arguments;
        request.arguments.insert(request.arguments.begin(), line.begin(), line.end());
        request.arguments.insert(request.arguments.begin(), program.container->runtime);
        request.directory = environment.get("PWD");
    }
    for (const std::string& argument : arguments) {
        request.input.append(argument).push_back('\0');
    }
    for (const char* variable : {"PYTHONINSPECT", "PYTHONWARNINGS"}) {
        request.environment.unset(variable);
    }
    return request;
}

std::optional<std::vector<Record>> read_records(std::string_view output) {
    const std::size_t start = output.find(marker);
    if (start == std::string_view::npos) {
        return std::nullopt;
    }
    const Strings fields = split(output.substr(start + marker.size()), '\0', Empty::keep);
    std::vector<Record> records;
    for (auto field = fields.begin(); field != fields.end();) {
        const std::optional<long> count = parse_integer(*field);
        if (!count || *count < 1 || *count >= fields.end() - field) {
            break;
        }
        records.emplace_back(Strings(field + 1, field + 1 + *count));
        field += 1 + *count;
    }
    return records;
}

}  // namespace torch_env::program
