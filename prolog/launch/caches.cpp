// The folders in which libraries keep what they download or compile.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "core/files.hpp"
#include "job/nearest_path.hpp"
#include "launch/first_use.hpp"
#include "program/packages.hpp"
#include "program/pasting.hpp"

namespace torch_env::launch {
namespace {

const Check setting_cache({
    .id = "setting.cache",
    .needs = Needs::task,
    .lifted_by = "HOME XDG_CACHE_HOME HF_HOME HF_HUB_CACHE TORCH_EXTENSIONS_DIR TORCHINDUCTOR_CACHE_DIR "
                 "TRITON_CACHE_DIR TRITON_HOME",
    .text = R"(
The code compiles or downloads something, and the folder for the result cannot be written on this node. A home folder may be read-only on the nodes, and a path copied from another cluster may not exist.

Set the variable in the report to a folder that you can write to.)",
});

const Check setting_offline({
    .id = "setting.offline",
    .needs = Needs::command,
    .packages = Packages::none,
    .earlier_command_may_mend = true,
    .lifted_by = "HOME XDG_CACHE_HOME HF_HOME HF_HUB_CACHE TRANSFORMERS_CACHE",
    .text = R"(
The job runs in Hugging Face's offline mode, and names a model that is neither a folder nor in the cache.

Download it first, on a machine with a network and with the job's `HF_HOME`.)",
});

const Check setting_build_lock({
    .id = "setting.build-lock",
    .needs = Needs::command,
    .packages = Packages::none,
    .earlier_command_may_mend = true,
    .lifted_by = "HOME XDG_CACHE_HOME TORCH_EXTENSIONS_DIR",
    .text = R"(
A job that was cancelled while it compiled an extension has left the file `lock` in the extension's folder. PyTorch waits for that file to go, for ever and in silence.

Remove the file, unless another job is compiling there now. A lock is reported once it is ten minutes old, and refuses a job once it is a day old.)",
});

constexpr std::time_t age_of_suspect_lock = 600;
constexpr std::time_t age_of_dead_lock = 86400;

// The first of these variables that is set, with what follows it; else that place under the user's cache.
std::string cache_folder(const Launch& launch,
                         const std::vector<std::pair<const char*, const char*>>& variables,
                         const std::string& otherwise) {
    const Environment& environment = launch.environment;
    std::string folder = environment.find("XDG_CACHE_HOME").value_or("~/.cache") + '/' + otherwise;
    const auto set =
        std::ranges::find_if(variables, [&](const auto& one) { return !environment.get(one.first).empty(); });
    if (set != variables.end()) {
        folder = environment.get(set->first) + set->second;
    }
    if (folder.starts_with("~/")) {
        folder = environment.has("HOME") ? environment.get("HOME") + folder.substr(1) : "";
    }
    return folder.empty() || !is_known(folder) || contains(folder, "$")
               ? ""
               : join_path(launch.job.program.directory, folder);
}

std::string hub_cache(const Launch& launch) {
    return cache_folder(launch, {{"HF_HUB_CACHE", ""}, {"HUGGINGFACE_HUB_CACHE", ""}, {"HF_HOME", "/hub"}},
                        "huggingface/hub");
}

std::string extensions_cache(const Launch& launch) {
    return cache_folder(launch, {{"TORCH_EXTENSIONS_DIR", ""}}, "torch_extensions");
}

std::string triton_cache(const Launch& launch) {
    return cache_folder(
        launch, {{"TRITON_CACHE_DIR", ""}, {"TRITON_HOME", "/.triton/cache"}, {"HOME", "/.triton/cache"}},
        "triton");
}

bool can_be_written(const std::string& folder) {
    const std::string part = existing_part(folder);
    return folder.empty() || (is_directory(part) && access(part.c_str(), W_OK | X_OK) == 0);
}

bool is_offline(const Launch& launch, const Call* call = nullptr) {
    const auto is_on = [&launch](const char* name) {
        return is_one_of(to_lower(launch.variable(name)), "1 on yes true");
    };
    return is_on("HF_HUB_OFFLINE") ||
           (call != nullptr && ((call->name.starts_with("transformers.") && is_on("TRANSFORMERS_OFFLINE")) ||
                                call->value("local_files_only").number() == 1));
}

// Those that name a model of the hub that the cache lacks, with its name.
std::vector<std::pair<Call, Argument>> uncached_models(const Launch& launch) {
    std::vector<std::pair<Call, Argument>> found;
    const program::Distribution* const transformers = launch.python.distribution("transformers");
    // Before that release, the cache's files were named by hashes.
    if ((transformers != nullptr && Version::of(transformers->version) < Version{{4, 22}}) ||
        hub_cache(launch).empty()) {
        return found;
    }
    for (const Call& call : launch.code.calls("from_pretrained hf_hub_download snapshot_download")) {
        const Argument model = call.value("repo_id", 0);
        if (!call.is_expected() || !model.is_text() || call.argument("cache_dir") ||
            call.argument("repo_type") || call.argument("local_dir") ||
            !is_one_of(call.name.substr(0, call.name.find('.')), "transformers diffusers huggingface_hub")) {
            continue;
        }
        const std::string folder = join_path(launch.job.program.directory, model.text);
        const bool may_be_folder = model.text.find_first_of("./~") == 0 || exists(folder) ||
                                   launch.job.line.changes.touches_inside(folder);
        const std::string entry = "/models--" + replace_all(model.text, "/", "--");
        const auto may_have_it = [&](const char* variable) {
            return launch.environment.has(variable) &&
                   (launch.variable(variable).empty() || exists(launch.variable(variable) + entry));
        };
        if (!may_be_folder && !exists(hub_cache(launch) + entry) && !may_have_it("TRANSFORMERS_CACHE") &&
            !may_have_it("PYTORCH_TRANSFORMERS_CACHE") && !may_have_it("PYTORCH_PRETRAINED_BERT_CACHE")) {
            found.emplace_back(call, model);
        }
    }
    // The code may make the folder, go to another or choose its own cache.
    if (!found.empty() && (launch.code.mentions("chdir") || launch.code.may_set(setting_offline.lifted_by))) {
        found.clear();
    }
    return found;
}

std::string top_folder(const std::string& path) {
    const std::string rest = path.substr(path.starts_with("./") ? 2 : 0);
    return rest.substr(0, rest.find('/'));
}

Findings find_uncached_model(const Launch& launch) {
    if (!is_offline(launch) && launch.variable("TRANSFORMERS_OFFLINE").empty() &&
        !launch.code.mentions("local_files_only")) {
        return {};
    }
    const std::string cache = hub_cache(launch);
    for (const auto& [call, model] : uncached_models(launch)) {
        if (!is_offline(launch, &call) || launch.job.line.changes.touches_inside(cache) ||
            launch.code.may_set("HF_HUB_OFFLINE TRANSFORMERS_OFFLINE")) {
            continue;
        }
        const std::vector<Call> saves = launch.code.calls("save_pretrained save_model TrainingArguments");
        const auto is_its_folder = [&name = model.text](const Call& save) {
            const Argument folder = save.value("output_dir", 0);
            return folder.is_text() && top_folder(folder.text) == top_folder(name);
        };
        if (std::ranges::any_of(saves, is_its_folder)) {
            continue;
        }
        const auto may_come_first = [&place = call.place](const Call& save) {
            return save.place.file != place.file || save.place.line < place.line;
        };
        const bool may_be_made =
            std::ranges::any_of(saves, may_come_first) ||
            launch.code.mentions("copytree extractall unpack_archive symlink subprocess os.system") ||
            (!saves.empty() && !contains(model.text, "/"));
        return {
            {{.id = setting_offline,
              .basis = proof_if(call.is_certain() && model.is_literal && !may_be_made),
              .summary = fmt::format("the job is offline, and the model {} is not in the cache", model.text),
              .evidence = {call.evidence(), {"cache", cache}},
              .fixes = {{fmt::format("HF_HUB_OFFLINE=0 TRANSFORMERS_OFFLINE=0 python -c {} {} {}",
                                     shell_quote("import sys, huggingface_hub as h; "
                                                 "h.snapshot_download(sys.argv[1], cache_dir=sys.argv[2])"),
                                     shell_quote(model.text), shell_quote(cache)),
                         false, "where there is a network"}},
              .cause = {.file = existing_part(cache)}}}};
    }
    return {};
}

Findings find_unwritable_cache(const Launch& launch) {
    const Code& code = launch.code;
    if (!runs_here(launch.job)) {
        return {};
    }
    const auto fault = [&](const char* variable, const std::string& folder, const Call& call,
                           bool is_certain) {
        if (code.may_set(setting_cache.lifted_by) || launch.job.line.changes.touches(existing_part(folder))) {
            return Findings{};
        }
        return Findings{{{setting_cache,
                          proof_if(is_certain && call.is_certain()),
                          fmt::format("{} needs to write to its cache, and cannot on this node", call.name),
                          {call.evidence(), {"cache", folder}},
                          {{fmt::format("export {}=/tmp/$USER-cache", variable), false,
                            "or another folder that you can write to"}}}}};
    };
    const auto unwritable = [&launch](const char* variable) {
        const std::string named = launch.variable(variable);
        const std::string folder = named.empty() ? "" : join_path(launch.job.program.directory, named);
        return can_be_written(folder) ? "" : folder;
    };
    const bool has_gpus = launch.job.request.task.was_given_gpus();
    if (code.mentions("compile")) {
        const std::string inductor = unwritable("TORCHINDUCTOR_CACHE_DIR");
        const std::string triton = has_gpus ? unwritable("TRITON_CACHE_DIR") : "";
        if (const auto call = inductor.empty() && triton.empty() ? std::nullopt : call_of_compile(launch)) {
            return inductor.empty() ? fault("TRITON_CACHE_DIR", triton, *call, false)
                                    : fault("TORCHINDUCTOR_CACHE_DIR", inductor, *call, !exists(inductor));
        }
    }
    // torch.compile gives Triton a folder inside its own. A kernel of the user's goes to the home.
    if (const std::string folder = triton_cache(launch);
        code.mentions("triton.jit") && has_gpus && !can_be_written(folder)) {
        if (const std::vector<Call> kernels = code.calls("jit"); !kernels.empty()) {
            return fault("TRITON_CACHE_DIR", folder, kernels.front(), false);
        }
    }
    if (const std::string folder = extensions_cache(launch);
        code.mentions("cpp_extension") && !can_be_written(folder)) {
        if (const std::vector<Call> loads = loads_of_extensions(code);
            !loads.empty() && !loads.front().argument("build_directory")) {
            return fault("TORCH_EXTENSIONS_DIR", folder, loads.front(), !exists(folder));
        }
    }
    if (const std::string folder = hub_cache(launch); code.mentions("from_pretrained _download(") &&
                                                      !is_offline(launch) && !can_be_written(folder) &&
                                                      !launch.environment.has("TRANSFORMERS_CACHE")) {
        if (const auto models = uncached_models(launch);
            !models.empty() && !is_offline(launch, &models.front().first)) {
            return fault("HF_HUB_CACHE", folder, models.front().first, false);
        }
    }
    return {};
}

// Without TORCH_EXTENSIONS_DIR, each Python and CUDA has a folder of its own.
std::string folder_of_builds(const Launch& launch) {
    std::string root = extensions_cache(launch);
    const Platform platform = launch.job.own_platform().value_or(Platform{});
    const program::Distribution* const torch = launch.python.distribution("torch");
    if (!root.empty() && !launch.environment.has("TORCH_EXTENSIONS_DIR") && torch != nullptr) {
        root += fmt::format(
            "/py{}{}_{}", launch.python.version.part(0), launch.python.version.part(1),
            platform.stack == Stack::cuda ? "cu" + replace_all(platform.release, ".", "") : "cpu");
    }
    return root;
}

Findings find_stale_lock(const Launch& launch) {
    const Code& code = launch.code;
    if (!launch.python.torch || (code.is_self_contained() && !code.mentions("cpp_extension"))) {
        return {};
    }
    const std::string builds = folder_of_builds(launch);
    for (const std::string& name : names_in(builds)) {
        const std::string lock = fmt::format("{}/{}/lock", builds, name);
        struct stat status {};
        const std::time_t age = stat(lock.c_str(), &status) == 0 ? std::time(nullptr) - status.st_mtime : 0;
        // A torch that locks through the kernel does not mind the file.
        if (age < age_of_suspect_lock || launch.job.line.changes.touches(lock) ||
            !contains(read_file(launch.python.torch->folder + "/utils/cpp_extension.py").value_or(""),
                      "FileBaton(") ||
            code.may_set(setting_build_lock.lifted_by)) {
            continue;
        }
        const std::vector<Call> loads = loads_of_extensions(code);
        const auto load = std::ranges::find_if(loads, [&name](const Call& call) {
            return call.value("name", 0).text == name && !call.argument("build_directory");
        });
        const bool is_of_package =
            std::ranges::any_of(launch.python.script.imports,
                                [&name](const program::Import& one) {
                                    return one.name != "torch" && name.starts_with(one.name);
                                }) ||
            (is_one_of(name,
                       "cpu_adam fused_adam fused_lamb cpu_lion async_io utils transformer_inference") &&
             (code.imports("deepspeed") ||
              (launch.job.program.launcher && launch.job.program.launcher->name == "deepspeed")));
        if (load == loads.end() && !is_of_package) {
            continue;
        }
        const bool is_certain =
            load != loads.end() && load->is_certain() && !code.mentions("rmtree unlink os.remove");
        return {
            {{.id = setting_build_lock,
              .basis = proof_if(is_certain && age >= age_of_dead_lock),
              .summary = fmt::format("PyTorch would wait for ever for an old lock on the extension {}", name),
              .evidence = {{"lock", lock},
                           {"age", age < 7200 ? counted(age / 60, "minute") : counted(age / 3600, "hour")}},
              .fixes = {{"rm " + program::path_word(lock), false, "unless another job is compiling it now"}},
              .cause = {.file = lock}}}};
    }
    return {};
}

const Inspection<Launch> of_unwritable_cache(setting_cache, find_unwritable_cache);
const Inspection<Launch> of_uncached_model(setting_offline, find_uncached_model);
const Inspection<Launch> of_stale_lock(setting_build_lock, find_stale_lock);

}  // namespace
}  // namespace torch_env::launch
