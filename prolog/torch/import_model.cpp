#include "torch/import_model.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "torch/preloads.hpp"

namespace torch_env::torch {
namespace {

using loader::LoadFailure;
using loader::Process;
using Outcome = std::optional<LoadFailure>;

// torch's _load_global_deps().
class GlobalDependencies {
  public:
    GlobalDependencies(loader::System& system, const Installation& torch, Process& process)
        : system_(system),
          torch_(torch),
          process_(process),
          rules_(read_preload_rules(system.text(join_path(torch.build.folder, "__init__.py")))) {}

    Outcome load() {
        if (!rules_.opens_global_deps) {
            return std::nullopt;
        }
        const Process before = process_;
        Outcome failure = open();
        // A tolerant process does not fail, but lists what it would have failed on.
        const std::string error = failure ? failure->message() : join(process_.absent(), " ");
        const auto in_error = [&error](const std::string& trigger) { return contains(error, trigger); };
        if (std::any_of(rules_.triggers.begin(), rules_.triggers.end(), in_error)) {
            process_ = before;
            return fall_back(failure);
        }
        if (!failure) {
            preload_after_success();
        }
        return failure;
    }

  private:
    Outcome open() {
        return process_.open(join_path(torch_.build.folder, "lib/libtorch_global_deps.so"), {.global = true});
    }

    // torch gives up at the first wheel that it lacks and blames that one, even when the job's own search
    // path has the library. We go on, to learn what is really missing.
    Outcome fall_back(const Outcome& original) {
        bool gave_up = false;
        for (const Preload& preload : rules_.on_failure) {
            const auto path = find_preload(system_, torch_, rules_, preload);
            if (!path) {
                gave_up = gave_up || preload.required;
            } else if (Outcome failure = process_.open(*path); failure && original && !gave_up) {
                return failure;
            }
        }
        Outcome failure = open();
        return !failure && gave_up ? original : failure;
    }

    void preload_after_success() {
        const auto is_mapped = [this](const loader::Object& object) {
            return contains(object.path, file_name(rules_.mapped)) &&
                   contains(system_.tidy(object.path), rules_.mapped);
        };
        if (rules_.on_success.empty() ||
            std::none_of(process_.objects().begin(), process_.objects().end(), is_mapped)) {
            return;
        }
        for (const Preload& preload : rules_.on_success) {
            const auto path = find_preload(system_, torch_, rules_, preload);
            if (path ? process_.open(*path).has_value() : preload.required) {
                return;
            }
        }
    }

    loader::System& system_;
    const Installation& torch_;
    Process& process_;
    PreloadRules rules_;
};

// The names are in the dispatcher's code; a damaged installation may lack some of the files.
Strings cudnn_part_names(loader::System& system, const loader::Object& dispatcher) {
    const std::string suffix = dispatcher.file->soname.substr(dispatcher.file->soname.find('.'));
    Strings names;
    for (const std::string& constant : system.constants(dispatcher.path, "libcudnn_")) {
        const std::string name = constant.substr(0, constant.find('.')) + suffix;
        if (contains(constant, ".so") && !contains(names, name)) {
            names.push_back(name);
        }
    }
    return names;
}

void open_cudnn_parts(loader::System& system, ImportModel& model) {
    const loader::Object* const loaded = model.library("libcudnn.so.");
    if (loaded == nullptr) {
        return;
    }
    const auto dispatcher = static_cast<std::size_t>(loaded - model.process.objects().data());
    Process process = model.process;
    for (const std::string& name : cudnn_part_names(system, *loaded)) {
        Outcome failure = process.open(name, {.lazy = true}, dispatcher);
        if (const auto part = process.find(name)) {
            model.cudnn_parts.push_back(process.objects()[*part]);
        }
        if (!model.cudnn_failure) {
            model.cudnn_failure = std::move(failure);
        }
    }
}

}  // namespace

const loader::Object* ImportModel::library(std::string_view name_prefix) const {
    for (const loader::Object& object : process.objects()) {
        if (object.file->soname.starts_with(name_prefix)) {
            return &object;
        }
    }
    return nullptr;
}

std::optional<std::string> find_core_module(loader::System& system, const Installation& torch) {
    for (const std::string& suffix : torch.python.extension_suffixes) {
        if (system.folder(torch.build.folder).lists("_C" + suffix)) {
            return join_path(torch.build.folder, "_C" + suffix);
        }
    }
    return std::nullopt;
}

ImportModel model_import(loader::System& system, const Installation& torch, const Environment& environment,
                         const Strings& earlier, loader::Scrutiny scrutiny) {
    ImportModel model{Process(system, environment, torch.python.directory, scrutiny)};
    model.failure = model.process.start(torch.python.executable);
    if (model.failure) {
        return model;
    }
    for (const std::string& path : earlier) {
        model.process.open(path);
    }
    for (const std::string& path : rocm_preloads(system, torch)) {
        model.failure = model.process.open(path, {.global = true});
        if (model.failure) {
            return model;
        }
    }
    const bool all_global = !environment.get("TORCH_USE_RTLD_GLOBAL").empty();
    if (!all_global) {
        model.failure = GlobalDependencies(system, torch, model.process).load();
    }
    if (const auto core = find_core_module(system, torch); core && !model.failure) {
        model.failure = model.process.open(*core, {.global = all_global, .lazy = all_global});
    }
    if (!model.failure) {
        open_cudnn_parts(system, model);
    }
    return model;
}

ImportModel survey_import(loader::System& system, const Installation& torch, const Environment& environment) {
    return model_import(system, torch, environment, {}, loader::Scrutiny::tolerant);
}

ImportModel survey_own_libraries(loader::System& system, const Installation& torch, Environment environment) {
    environment.unset("LD_LIBRARY_PATH");
    environment.unset("LD_PRELOAD");
    return survey_import(system, torch, environment);
}

}  // namespace torch_env::torch
