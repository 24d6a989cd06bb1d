// Tiny real ELF files, made with the machine's own compiler and linker.
#pragma once

#include <map>
#include <string>

#include "core/text.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::test {

struct ElfSpec {
    std::string soname;  // empty: the file's name; "-": none
    Strings needs;       // sonames
    // NAME, NAME@VERSION (not the default) or NAME@@VERSION. A name that starts with "data" is a variable.
    Strings defines;
    // NAME, or NAME@VERSION@SONAME with a soname among `needs`. A name that starts with "weak" is weak.
    Strings uses;
    std::string rpath;
    std::string runpath;
    Strings constants;
    Strings linker_options;
    std::string program_source;  // C: makes it a program
};

class ElfBuilder {
  public:
    // Makes the folders on the way, and returns `path`.
    std::string build(const std::string& path, const ElfSpec& spec);

  private:
    const std::string& compile(const std::string& source);
    const std::string& link(const std::string& soname, const ElfSpec& spec);

    TempDir scratch_;
    std::map<std::string, std::string> made_;  // by what each was made from: most are wanted many times
};

// One for the whole test run.
ElfBuilder& elf_builder();

// Runs a tool from PATH, and throws unless it succeeds.
std::string run_tool(Strings arguments);

}  // namespace torch_env::test
