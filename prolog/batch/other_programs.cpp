// Notes the binaries that a script runs, whose libraries our modules must not displace.
#include <algorithm>

#include "batch/shell.hpp"
#include "core/files.hpp"

namespace torch_env::batch {

Strings programs_among(Strings words) {
    constexpr std::size_t most_words = 16;
    const bool starts_another = is_one_of(
        file_name(words.at(0)),
        "mpirun mpiexec mpiexec.hydra orterun ibrun aprun jsrun xargs parallel flock nsys ncu nvprof "
        "compute-sanitizer cuda-gdb gdb valgrind strace ltrace perf");
    words.resize(std::min(words.size(), starts_another ? most_words : 1));
    return words;
}

void note_programs(Shell& shell, const Values& words) {
    constexpr std::size_t most_programs = 32;
    Progress& progress = *shell.progress;
    std::vector<OtherProgram>& programs = progress.reading.other_programs;
    for (const std::string& word :
         progress.at.in_step || shell.lost ? Strings{} : programs_among(shown(words))) {
        const Found found = find_on_path(shell, word);
        if (!found.path || !is_executable_file(*found.path)) {
            continue;
        }
        const Environment environment = environment_of(shell.variables, progress);
        auto noted = std::ranges::find_if(programs, [&](const OtherProgram& other) {
            return other.path == found.path &&
                   other.environment.get("LD_LIBRARY_PATH") == environment.get("LD_LIBRARY_PATH");
        });
        if (noted == programs.end() && programs.size() < most_programs) {
            noted = programs.insert(
                noted, {*found.path, environment,
                        shell.directory.is_known() ? shell.directory.raw() : progress.start.directory});
        }
        if (noted != programs.end()) {
            add_event(shell, Event::Kind::program, static_cast<std::size_t>(noted - programs.begin()));
        }
    }
}

}  // namespace torch_env::batch
