#include "nested/work.hpp"

#include <algorithm>
#include <cctype>

#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env::nested {
namespace {

using TargetType = program::Target::Type;

// What banners and tests call, and the keywords that a bracket may follow.
constexpr std::string_view harmless =
    "print pprint exit format join split strip len str repr int float bool round min max sum sorted list "
    "range enumerate type hasattr getattr items keys get safe_load read open version python_version "
    "platform uname getenv getcwd exists cpu_count socket bind getsockname close gethostname gethostbyname "
    "randint uuid4 generate_id device device_count current_device mem_get_info get_arch_list get_num_threads "
    "devices tensor zeros ones rand randn cuda to if else elif and or not in for assert except";

// What they import. Any other module may be the user's, and do its work as it is imported.
constexpr std::string_view known_modules =
    "sys os platform socket json yaml random uuid time re numpy scipy pandas sklearn torch torchvision "
    "torchaudio torch_geometric transformers accelerate peft datasets timm lightning pytorch_lightning "
    "deepspeed flash_attn flash_attn_cuda xformers triton bitsandbytes vllm wandb jax tensorflow";

// Each name in the code, strings and comments included, with a "(" if it is called.
Strings names_in_code(const std::string& code) {
    Strings names{""};
    for (const char letter : code) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '(') {
            names.back() += letter;
        }
        if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '_' && !names.back().empty()) {
            names.emplace_back();
        }
    }
    return names;
}

bool is_harmless_call(const std::string& name) {
    return name.empty() || is_one_of(name, harmless) || name.starts_with("is_") ||
           name.starts_with("get_device_");
}

bool imports_unknown_module(const std::string& statement) {
    const std::size_t import = statement.find("import ");
    const std::size_t from = statement.find("from ");
    if (import == std::string::npos) {
        return false;
    }
    const Strings modules =
        from < import ? Strings{statement.substr(from + 5)} : split(statement.substr(import + 7), ',');
    return std::ranges::any_of(modules, [](const std::string& module) {
        return !is_one_of(names_in_code(module)[0], known_modules);
    });
}

bool only_reports(const std::string& code) {
    const Strings names = names_in_code(replace_all(replace_all(code, " (", "("), "json.load(", "str("));
    const auto may_work = [](const std::string& name) {
        return name.ends_with('(') && !is_harmless_call(name.substr(0, name.size() - 1));
    };
    const auto reports = [](const std::string& name) {
        return is_one_of(name, "print( exit( assert assert(");
    };
    const auto mentions = [&code](const std::string& text) { return contains(code, text); };
    const bool calls_nameless = mentions(")(") || mentions("](");
    const bool opens_to_write =
        contains(names, "open(") && std::ranges::any_of(split("'w \"w 'a \"a 'x \"x + mode", ' '), mentions);
    return std::ranges::any_of(names, reports) && !calls_nameless && !opens_to_write &&
           std::ranges::none_of(names, may_work) &&
           std::ranges::none_of(split(replace_all(code, ";", "\n"), '\n'), imports_unknown_module);
}

// What follows `python -c` in a container's command, if it ends so.
std::string code_in_container(const Strings& words) {
    const auto python = std::ranges::find_if(
        words, [](const std::string& word) { return program::is_python_command(file_name(word)); });
    return words.end() - python == 3 && python[1] == "-c" ? python[2] : "";
}

}  // namespace

bool does_real_work(const Job& command) {
    const program::Target& target = command.program.target;
    if (command.program.kind == program::Kind::container) {
        return !only_reports(code_in_container(command.line.words));
    }
    return command.program.kind != program::Kind::python || target.type == TargetType::script ||
           (target.type == TargetType::module && !describes_environment(command)) ||
           (target.type == TargetType::code && !only_reports(target.text));
}

bool describes_environment(const Job& command) {
    const program::Target& target = command.program.target;
    return target.type == TargetType::module && target.text == "torch.utils.collect_env";
}

}  // namespace torch_env::nested
