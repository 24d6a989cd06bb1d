// torch-env preloads: answers python/later_torch, in the environment that its Python started in.
#include "cli/subcommands.hpp"
#include "core/files.hpp"
#include "libraries/later_torch.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::cli {
namespace {

// The words are torch's folder, the interpreter, its extension suffixes, and then sys.path.
int print_preloads(const Arguments& arguments) {
    const Strings& words = arguments.words;
    if (words.size() < 3) {
        return usage_error("this command is for the hook that jobs get on PYTHONPATH");
    }
    const torch::Installation torch{
        {words[1], {words.begin() + 3, words.end()}, split(words[2], ':'), real_path(".").value_or("/")},
        {.folder = words[0]}};
    loader::System system;
    for (const std::string& file :
         libraries::libraries_to_preload(system, torch, Environment::of_this_process())) {
        print_output(file + '\0');
    }
    return exit_code::may_run;
}

}  // namespace

Subcommand preloads_command() {
    return {"preloads", "", {}, "WORDS", print_preloads};
}

}  // namespace torch_env::cli
