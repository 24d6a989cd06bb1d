#include "launch/code.hpp"

#include <algorithm>
#include <utility>

#include "core/files.hpp"
#include "launch/layout.hpp"
#include "program/probe.hpp"

namespace torch_env::launch {
namespace {

constexpr const char* wanted_calls =
    "init_process_group Trainer Fabric DataLoader compile load load_inline from_pretrained hf_hub_download "
    "snapshot_download add_argument parse_args save_pretrained save_model TrainingArguments load_library jit";

// One that is missing here only costs a finding.
constexpr std::string_view plain_packages =
    "torch torchvision torchaudio torchmetrics torch_geometric numpy scipy pandas sklearn skimage matplotlib "
    "seaborn PIL cv2 h5py yaml tqdm rich einops timm wandb tensorboard tensorboardX omegaconf transformers "
    "tokenizers datasets diffusers peft safetensors huggingface_hub typing_extensions packaging psutil click "
    "fire requests albumentations";

Argument read_argument(std::string_view text) {
    Argument argument{.is_literal = !text.starts_with('~')};
    text.remove_prefix(argument.is_literal ? 0 : 1);
    if (const std::size_t type = std::string_view("?nisle").find(text.substr(0, 1));
        !text.empty() && type != std::string_view::npos && is_known(text)) {
        argument.type = static_cast<Argument::Type>(type);
        argument.text = text.substr(1);
    }
    return argument;
}

Call read_call(const program::Record& record) {
    Call call{record.text(1),
              static_cast<program::Certainty>(std::clamp(record.number(2), 0L, 2L)),
              {record.text(3), static_cast<int>(record.number(4))}};
    for (const std::string& entry : record.rest(5)) {
        const std::size_t sign = entry.find('=');
        call.arguments[entry.substr(0, sign)] = read_argument(std::string_view(entry).substr(sign + 1));
    }
    return call;
}

// Packages above a -m module are read before it.
std::string main_file(const program::Target& target, const Strings& files) {
    if (target.type != program::Target::Type::module) {
        return files.empty() ? "" : files.front();
    }
    const std::string stem = '/' + replace_all(target.text, ".", "/");
    const auto found = std::ranges::find_if(files, [&stem](const std::string& file) {
        return file.ends_with(stem + ".py") || file.ends_with(stem + "/__main__.py");
    });
    return found == files.end() ? "" : *found;
}

// Those of the workers, where a launcher's own script was read first.
Strings own_files(const program::Program& program, Strings files) {
    if (program.launcher) {
        std::erase(files, join_path(program.directory, program.target.text));
    }
    return files;
}

}  // namespace

std::optional<Argument> Call::argument(const std::string& keyword, int position) const {
    for (const std::string& key : {keyword, std::to_string(position), std::string("**")}) {
        if (const auto found = arguments.find(key); found != arguments.end()) {
            const Argument given = key == "**" ? Argument{} : found->second;
            return given.type == Argument::Type::none ? std::nullopt : std::optional(given);
        }
    }
    return std::nullopt;
}

Evidence Call::evidence() const {
    return {"code",
            place.file == "<string>" ? "the code after -c" : fmt::format("{}:{}", place.file, place.line)};
}

Code::Code(const Job& job) : job_(job), script_(job.own_interpreter()->script) {}

const std::string& Code::text() const {
    if (text_) {
        return *text_;
    }
    std::string& text = text_.emplace();
    for (const std::string& file : own_files(job_.program, script_.files)) {
        for (const std::string& line :
             split_lines(file == "<string>" ? job_.program.target.text : read_file(file).value_or(""))) {
            if (!trim(line).starts_with('#')) {
                text.append(line).push_back('\n');
            }
        }
    }
    return text;
}

bool Code::mentions(std::string_view words) const {
    return std::ranges::any_of(split(words, ' '),
                               [this](const std::string& word) { return contains(text(), word); });
}

bool Code::has_number_near(std::string_view word, long least) const {
    const auto has_number = [least](std::string text) {
        std::ranges::replace_if(
            text, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
        return std::ranges::any_of(
            split(text, ' '), [least](const std::string& digits) { return parse_integer(digits) >= least; });
    };
    const Strings& words = job_.program.python_code().arguments;
    for (std::size_t index = 0; index < words.size(); ++index) {
        if (contains(words[index], word) &&
            has_number(words[index] + ' ' + words[std::min(index + 1, words.size() - 1)])) {
            return true;
        }
    }
    return std::ranges::any_of(split(to_lower(text()), '\n'), [&](const std::string& line) {
        return contains(line, word) && has_number(line);
    });
}

bool Code::imports(std::string_view packages) const {
    return std::ranges::any_of(
        script_.imports, [packages](const program::Import& one) { return is_one_of(one.name, packages); });
}

bool Code::is_self_contained() const {
    const std::optional<program::Launcher>& launcher = job_.program.launcher;
    const auto is_plain = [&](const program::Import& one) {
        return is_one_of(one.name, plain_packages) ||
               (launcher && one.name == launcher->name && !mentions(one.name));
    };
    return !script_.files.empty() && script_.problems.empty() && script_.not_read.empty() &&
           !script_.has_unread_modules && script_.start_up_doubt.empty() &&
           std::ranges::all_of(script_.imports, is_plain) &&
           !mentions("import_module __import__ runpy exec(");
}

void Code::read() const {
    const program::Target& target = job_.program.python_code();
    Strings files = own_files(job_.program, script_.files);
    const std::string main = main_file(target, files);
    if (std::exchange(is_read_, true) || main.empty() || contains(target.arguments, "--help") ||
        contains(target.arguments, "-h")) {
        return;
    }
    std::erase(files, main);
    Strings question{wanted_calls, main, main == "<string>" ? target.text : "", std::to_string(files.size())};
    question.insert(question.end(), files.begin(), files.end());
    question.insert(question.end(), target.arguments.begin(), target.arguments.end());
    program::Program bare = job_.program;
    bare.flags.emplace_back("-S");
    const auto outcome = run_process(
        program::probe_request(bare, job_.environment, "torch_env_probe.calls", "describe_calls", question),
        job_.request.deadline.share(0.25));
    const auto records = outcome ? program::read_records(outcome->output) : std::nullopt;
    // Half an answer may lack the line that excuses a call.
    if (!records || records->empty() || !records->back().is("end")) {
        return;
    }
    for (const program::Record& record : *records) {
        if (record.is("call") || record.is("sets")) {
            (record.is("call") ? calls_ : settings_).push_back(read_call(record));
        }
    }
}

std::vector<Call> Code::calls(std::string_view names) const {
    std::vector<Call> found;
    for (const std::string& name : split(names, ' ')) {
        if (mentions(name)) {
            read();
            std::ranges::copy_if(calls_, std::back_inserter(found), [&name](const Call& call) {
                return call.name.substr(call.name.rfind('.') + 1) == name;
            });
        }
    }
    return found;
}

std::vector<Call> Code::settings(std::string_view variable) const {
    std::vector<Call> found;
    if (mentions("environ putenv dotenv")) {
        read();
        std::ranges::copy_if(settings_, std::back_inserter(found), [variable](const Call& call) {
            return call.name == variable || call.name == "*";
        });
    }
    return found;
}

bool Code::may_set(std::string_view variables) const {
    return std::ranges::any_of(split(variables, ' '),
                               [this](const std::string& name) { return !settings(name).empty(); });
}

}  // namespace torch_env::launch
