#include "slurm/client_line.hpp"

#include <algorithm>

namespace torch_env::slurm {
namespace {

// Those that only place tasks or route their output. A switch takes a value only if that is attached.
constexpr std::string_view switches =
    "exact exclusive overlap overcommit oversubscribe label unbuffered kill-on-bad-exit no-kill quiet "
    "verbose "
    "immediate spread-job contiguous preserve-env propagate quit-on-interrupt disable-status torch-dist hold "
    "multi-prog torch-preflight";
constexpr std::string_view with_value =
    "nodes ntasks ntasks-per-node tasks-per-node ntasks-per-socket ntasks-per-core ntasks-per-gpu "
    "cpus-per-task "
    "cpus-per-gpu threads-per-core gres gres-flags gpus gpus-per-node gpus-per-task gpus-per-socket gpu-bind "
    "cpu-bind cpu_bind mem-bind accel-bind hint distribution mem mem-per-cpu mem-per-gpu mpi network output "
    "error "
    "input open-mode job-name time wait jobid nodelist exclude relative partition constraint account qos "
    "signal "
    "comment export torch-bind chdir gpu-freq cpu-freq reservation cores-per-socket sockets-per-node mincpus "
    "licenses time-min slurmd-debug mail-type mail-user";
constexpr std::string_view short_names =
    "Nnodes nntasks ccpus-per-task Ggpus mdistribution ooutput eerror iinput Jjob-name ttime Wwait wnodelist "
    "xexclude rrelative ppartition Cconstraint Aaccount qqos llabel uunbuffered Kkill-on-bad-exit kno-kill "
    "Qquiet "
    "vverbose Oovercommit soversubscribe Iimmediate Epreserve-env Hhold Dchdir";

// Reads the option at `next`, and moves past it and its value.
std::pair<std::string, std::string> read_option(const Strings& words, std::size_t& next) {
    const std::string& word = words[next++];
    std::string name = word;
    std::size_t value_start = word.size();
    if (word.starts_with("--")) {
        name = word.substr(2, word.find('=') - 2);
        value_start = std::min(name.size() + 3, word.size());
    } else {
        for (const std::string& entry : split(short_names, ' ')) {
            name = word.size() > 1 && entry[0] == word[1] ? entry.substr(1) : name;
        }
        value_start = std::min<std::size_t>(2, word.size());
    }
    const bool value_follows = value_start == word.size() && !word.ends_with('=') &&
                               !is_one_of(name, switches) && next < words.size() &&
                               !words[next].starts_with('-');
    return {name, value_follows ? words[next++] : word.substr(value_start)};
}

// sbatch's options: "=" ends one that needs a value, and "X," begins one that has a letter. An abbreviation
// that sbatch took fitted one option of that release, so those that later releases added come last.
constexpr std::string_view sbatch_options =
    "A,account= acctg-freq= a,array= batch= bb= bbf= b,begin= D,chdir= M,clusters= cluster-constraint= "
    "comment= "
    "C,constraint= container= contiguous S,core-spec= cores-per-socket= cpu-freq= cpus-per-gpu= "
    "c,cpus-per-task= "
    "deadline= delay-boot= d,dependency= m,distribution= e,error= x,exclude= exclusive export= export-file= "
    "B,extra-node-info= get-user-env gid= gpu-bind= gpu-freq= G,gpus= gpus-per-node= gpus-per-socket= "
    "gpus-per-task= gres= gres-flags= h,help hint= H,hold ignore-pbs i,input= J,job-name= "
    "kill-on-invalid-dep= "
    "L,licenses= mail-type= mail-user= mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu= mincpus= network= "
    "nice "
    "k,no-kill no-requeue F,nodefile= w,nodelist= N,nodes= n,ntasks= ntasks-per-core= ntasks-per-gpu= "
    "ntasks-per-node= ntasks-per-socket= ntasks-per-tres= open-mode= o,output= O,overcommit s,oversubscribe "
    "parsable p,partition= power= priority= profile= propagate q,qos= Q,quiet reboot requeue reservation= "
    "signal= "
    "sockets-per-node= spread-job switches= tasks-per-node= test-only thread-spec= threads-per-core= t,time= "
    "time-min= tmp= uid= usage use-min-nodes v,verbose V,version W,wait wait-all-nodes= wckey= wrap= "
    "torch-env= torch-check= torch-skip= torch-bind= torch-dist torch-preflight "
    "prefer= container-id= extra= tres-bind= tres-per-task= resv-ports segment= stepmgr oom-kill-step "
    "external "
    "consolidate-segments spread-segments mem-update= resources= runtime=";

struct BatchOption {
    std::string name;
    char letter = 0;
    bool needs_value = false;
};

std::vector<BatchOption> list_batch_options() {
    std::vector<BatchOption> all;
    for (const std::string& entry : split(sbatch_options, ' ')) {
        const bool has_letter = entry[1] == ',';
        all.push_back({replace_all(entry.substr(has_letter ? 2 : 0), "=", ""), has_letter ? entry[0] : '\0',
                       entry.ends_with('=')});
    }
    return all;
}

const std::vector<BatchOption>& batch_options() {
    static const std::vector<BatchOption> all = list_batch_options();
    return all;
}

// As getopt_long reads them, from `next` to the first word that is none. One that we do not know, another
// plugin's, keeps its name.
void read_batch_options(const Strings& words, std::size_t& next, Options& options) {
    const std::vector<BatchOption>& known = batch_options();
    while (next < words.size() && words[next].starts_with('-') && words[next] != "--") {
        const std::string& word = words[next++];
        const auto following = [&] { return next < words.size() ? words[next++] : ""; };
        if (word.starts_with("--") && word.size() > 2) {
            const std::string name = word.substr(2, word.find('=') - 2);
            auto option = std::ranges::find(known, name, &BatchOption::name);
            if (option == known.end()) {
                option = std::ranges::find_if(
                    known, [&name](const BatchOption& other) { return other.name.starts_with(name); });
            }
            // sbatch takes no stray word, so one after an unknown option is its value.
            const bool needs_value = option != known.end()
                                         ? option->needs_value
                                         : next < words.size() && !words[next].starts_with('-');
            std::string& value = options[option != known.end() ? option->name : name];
            value = contains(word, "=") ? word.substr(name.size() + 3) : needs_value ? following() : "";
            continue;
        }
        for (std::size_t at = 1; word.starts_with('-') && at < word.size(); ++at) {
            const auto option = std::ranges::find(known, word[at], &BatchOption::letter);
            if (option == known.end()) {
                break;
            }
            // -k alone among the switches may have a value attached.
            const bool takes_rest = option->needs_value || option->letter == 'k';
            options[option->name] = option->needs_value && at + 1 == word.size() ? following()
                                    : takes_rest                                 ? word.substr(at + 1)
                                                                                 : "";
            at = takes_rest ? word.size() : at;
        }
    }
}

Options read_directives(const Strings& words) {
    Options options;
    for (std::size_t next = 0; next < words.size(); ++next) {
        read_batch_options(words, next, options);
    }
    return options;
}

constexpr std::string_view blanks = " \t\v\f\r";

std::string_view past_blanks(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

bool begins_with_separator(std::string_view text) {
    return is_one_of(to_lower(text.substr(0, text.find_first_of(blanks))), "hetjob packjob");
}

// Takes the first word off. Unlike in a shell, a backslash works inside either kind of quotes, and a # begins
// a comment in the middle of a word.
std::string take_word(std::string_view& text) {
    std::string word;
    for (char quote = 0; !text.empty(); text.remove_prefix(1)) {
        const char letter = text.front();
        if (quote == 0 && (letter == '#' || blanks.find(letter) != std::string_view::npos)) {
            break;
        }
        if (letter == '\\') {
            word += text.substr(1, 1);
            text.remove_prefix(text.size() > 1 ? 1 : 0);
        } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
            quote = quote == 0 ? letter : '\0';
        } else {
            word += letter;
        }
    }
    return word;
}

// sbatch drops the rest of a line at an empty word, and at a separator.
void add_words(std::string_view text, Strings& words) {
    for (; !begins_with_separator(text); text = past_blanks(text)) {
        std::string word = take_word(text);
        if (word.empty()) {
            return;
        }
        words.push_back(std::move(word));
    }
}

}  // namespace

Result<StepLine> read_step(const Strings& words) {
    Options options;
    std::size_t next = 1;
    while (next < words.size() && words[next].starts_with('-')) {
        const std::string& word = words[next];
        if (word == "--") {
            ++next;
            break;
        }
        const auto [name, value] = read_option(words, next);
        // After -l, another letter may be an option that takes the next word.
        const bool is_bundle = !word.starts_with("--") && is_one_of(name, switches) &&
                               value.find_first_not_of("luvQ01") != std::string::npos;
        if ((!is_one_of(name, switches) && !is_one_of(name, with_value)) || is_bundle ||
            (name == "export" && !(to_lower(value) + ",").starts_with("all,"))) {
            // Its value may be a secret.
            return failure(ErrorKind::other, "srun's option {} is not followed",
                           word.substr(0, word.starts_with("--") ? word.find('=') : 2));
        }
        options[name] = value;
    }
    if (next >= words.size() || contains(words, ":")) {
        return failure(ErrorKind::other, "srun is not given one plain command");
    }
    return StepLine{std::move(options), {words.begin() + static_cast<std::ptrdiff_t>(next), words.end()}};
}

std::map<std::string, std::string> values_in_export(std::string_view list) {
    std::map<std::string, std::string> values;
    bool is_quoted = false;
    for (const std::string& piece : split(list, ',')) {
        const auto quotes = std::ranges::count(piece, '\'') + std::ranges::count(piece, '"');
        if (const std::size_t sign = piece.find('=');
            sign != std::string::npos && quotes == 0 && !is_quoted) {
            values[piece.substr(0, sign)] = piece.substr(sign + 1);
        }
        is_quoted = is_quoted != (quotes % 2 == 1);
    }
    return values;
}

std::vector<Options> script_components(std::string_view script) {
    // A component's words are one list, so a value may be on the line after its option.
    std::vector<Strings> words(1);
    script.remove_prefix(script.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    while (!script.empty()) {
        std::string_view line = script.substr(0, script.find('\n'));
        script.remove_prefix(std::min(line.size() + 1, script.size()));
        line.remove_suffix(line.ends_with('\r') ? 1 : 0);
        if (const std::string_view text = past_blanks(line); !text.empty() && !text.starts_with('#')) {
            break;
        }
        for (const std::string_view mark : {"#SBATCH", "#SLURM"}) {
            if (line.starts_with(mark)) {
                const std::string_view text = past_blanks(line.substr(mark.size()));
                add_words(text, begins_with_separator(text) ? words.emplace_back() : words.back());
            }
        }
    }
    std::vector<Options> components(words.size());
    std::ranges::transform(words, components.begin(), read_directives);
    return components;
}

Options script_options(std::string_view script) {
    const std::vector<Options> components = script_components(script);
    Options options;
    for (auto component = components.rbegin(); component != components.rend(); ++component) {
        options.insert(component->begin(), component->end());
    }
    if (components.size() > 1) {
        options["hetjob"] = "";
    }
    return options;
}

SbatchLine read_sbatch_line(const Strings& arguments) {
    SbatchLine line;
    std::size_t next = 0;
    read_batch_options(arguments, next, line.options);
    while (next < arguments.size() && arguments[next] == ":") {
        line.options["hetjob"] = "";
        read_batch_options(arguments, ++next, line.options);
    }
    next += next < arguments.size() && arguments[next] == "--" ? 1 : 0;
    line.command.assign(arguments.begin() + static_cast<std::ptrdiff_t>(next), arguments.end());
    return line;
}

void add_other_options(Options& options, const Environment& environment, std::string_view script) {
    // Those that bear on the verdict.
    constexpr std::string_view in_variables =
        "partition gres gpus gpus_per_node gpus_per_socket gpus_per_task tres_per_task constraint exclusive "
        "reservation clusters export get_user_env container job_name torch_env torch_check torch_skip";
    Options lines = script_options(script);
    for (const auto& [name, value] : environment.variables()) {
        const std::string option = to_lower(name.substr(name.find('_') + 1));
        if (option.starts_with("torch_") &&
            (value.empty() || (value == "auto" && lines.contains("torch-env")))) {
            continue;
        }
        if ((name.starts_with("SBATCH_") && is_one_of(option, in_variables)) || name == "SLURM_CLUSTERS") {
            options.emplace(replace_all(option, "_", "-"), value);
        }
    }
    options.merge(lines);
}

std::string foreign_option(const Options& options) {
    for (const auto& [name, value] : options) {
        if (std::ranges::count(batch_options(), name, &BatchOption::name) == 0 &&
            !is_one_of(name, "hetjob client")) {
            return "--" + name;
        }
    }
    return "";
}

}  // namespace torch_env::slurm
