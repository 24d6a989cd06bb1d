// torch-env reference [site.lua]: the manual's page of commands, or its tables of site.lua's keys, from their
// declarations.
#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "cli/subcommands.hpp"
#include "core/lua.hpp"
#include "wire/exit_code.hpp"
#include "wire/plugin_options.hpp"

namespace torch_env::cli {
namespace {

std::string as_sentence(std::string help) {
    help.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(help.front())));
    return help + '.';
}

std::string row(const std::string& option, const std::string& help) {
    return fmt::format("| `{}` | {} |\n", replace_all(option, "|", "\\|"), as_sentence(help));
}

std::string usage_of(const Subcommand& command) {
    return fmt::format("torch-env {}{}{}", command.name, command.options.empty() ? "" : " [OPTION...]",
                       command.words.empty() ? "" : fmt::format(" [{}]", command.words));
}

std::string reference_page(std::vector<Subcommand> commands) {
    std::erase_if(commands, [](const Subcommand& command) { return command.help.empty(); });
    const std::string heads = "| Option | Meaning |\n|---|---|\n";
    std::string page =
        "# Commands\n\n## Synopsis\n\n```\nsrun|sbatch|salloc --torch-env=NAME [OPTION...] COMMAND\n";
    for (const Subcommand& command : commands) {
        page += usage_of(command) + '\n';
    }
    page +=
        "```\n\n## Options of srun, sbatch and salloc\n\nThey work on `#SBATCH` lines too, and steps inherit "
        "them from the "
        "job. Each can also come from a variable, such as `SBATCH_TORCH_ENV`, `SALLOC_TORCH_CHECK` or, for "
        "srun, "
        "`SLURM_TORCH_DIST=1`.\n\n" +
        heads;
    for (const PluginOption& option : plugin_options) {
        const std::string value = option.argument == nullptr ? "" : fmt::format("={}", option.argument);
        page +=
            row(fmt::format("--{}{}", option.name, option.argument_is_optional ? '[' + value + ']' : value),
                option.help);
    }
    for (const Subcommand& command : commands) {
        page += fmt::format("\n## torch-env {}\n\n{}\n{}", command.name, as_sentence(command.help),
                            command.options.empty() ? "" : '\n' + heads);
        for (const Option& option : command.options) {
            page += row(fmt::format("--{}{}", option.name, option.value.empty() ? "" : ' ' + option.value),
                        option.help);
        }
    }
    return page + fmt::format(
                      "\n## Exit codes\n\n| Code | Meaning |\n|---|---|\n"
                      "| {} | The job may run, perhaps with warnings. |\n| {} | Wrong usage. |\n"
                      "| {} | Our failure, or the site's. |\n"
                      "| {} | The job is refused; for `why`, it died of its environment. |\n"
                      "| 126, 127 | `run` or `sbatch` could not execute, or find, the command. |\n",
                      exit_code::may_run, exit_code::usage, exit_code::our_failure, exit_code::refused);
}

int print_site_keys() {
    const Result<Json> text = Lua().call("torch_env.site.schema", "reference", Json::array());
    if (!text) {
        return our_failure(text.error().message);
    }
    print_output(text->get<std::string>());
    return exit_code::may_run;
}

}  // namespace

Subcommand reference_command(std::vector<Subcommand> commands) {
    return {"reference", "", {}, "PAGE", [commands = std::move(commands)](const Arguments& arguments) -> int {
                if (contains(arguments.words, "site.lua")) {
                    return print_site_keys();
                }
                print_output(reference_page(commands));
                return exit_code::may_run;
            }};
}

}  // namespace torch_env::cli
