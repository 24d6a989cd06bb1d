#include "program/skim.hpp"

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "program/from_folders.hpp"
#include "program/packages.hpp"

namespace torch_env::program {
namespace {

// Past these, asking the interpreter is no dearer.
constexpr std::size_t most_skimmed_paths = 40;
constexpr std::size_t longest_skimmed_file = std::size_t{256} << 10U;

// One that is not here costs only the interpreter's start.
constexpr std::string_view everyday_modules =
    "__future__ abc argparse array ast asyncio atexit base64 bisect bz2 collections concurrent configparser "
    "contextlib copy csv ctypes dataclasses datetime decimal enum fnmatch fractions functools gc getpass "
    "glob gzip hashlib heapq importlib inspect io itertools json logging lzma math multiprocessing operator "
    "os pathlib pickle platform pprint queue random re resource shlex shutil signal socket sqlite3 "
    "statistics string struct subprocess sys tarfile tempfile textwrap threading time timeit traceback types "
    "typing unittest urllib uuid warnings xml zipfile zlib";

// The top-level names, also of imports that never run. A relative import has none.
Strings imported_names(std::string code) {
    code = replace_all(replace_all(code, "\\\r\n", " "), "\\\n", " ");
    for (const char end : {';', ':', '\r'}) {
        std::ranges::replace(code, end, '\n');
    }
    std::ranges::replace(code, '\t', ' ');
    Strings names;
    for (const std::string& line : split_lines(code)) {
        const std::string_view statement = trim(line);
        const bool is_from = statement.starts_with("from ") && contains(statement, " import");
        for (const std::string& part : is_from ? Strings{std::string(statement.substr(5))}
                                       : statement.starts_with("import ") ? split(statement.substr(7), ',')
                                                                          : Strings{}) {
            const std::string_view dotted = trim(part);
            names.emplace_back(dotted.substr(0, dotted.find_first_of(". #")));
        }
    }
    std::erase(names, "");
    return names;
}

// Each function gives true as soon as torch cannot be ruled out.
class Skimmer {
  public:
    Skimmer(const Program& python, const Environment& environment, const std::string& first_folder)
        : python_(python), environment_(environment), own_folders_{first_folder} {
        for (const std::string& folder : python.environment(environment).list("PYTHONPATH")) {
            own_folders_.push_back(join_path(python.directory, folder));
        }
    }

    bool in_code(const std::string& code) {
        return contains(code, "sys.path") ||
               std::ranges::any_of(imported_names(code), [this](const std::string& name) {
                   return names_.insert(name).second && in_module(name);
               });
    }

    // A package is read whole, which covers its relative imports.
    bool in_path(const std::string& path) {
        if (++paths_ > most_skimmed_paths) {
            return true;
        }
        if (is_directory(path)) {
            return std::ranges::any_of(names_in(path), [&](const std::string& name) {
                return (name.ends_with(".py") || (!contains(name, ".") && name != "__pycache__")) &&
                       in_path(join_path(path, name));
            });
        }
        const std::string code = plain_text(path, longest_skimmed_file);
        return code.size() == longest_skimmed_file || in_code(code);
    }

  private:
    bool in_module(const std::string& name) {
        if (name == "torch") {
            return true;
        }
        for (const std::string& folder : own_folders_) {
            const std::string stem = join_path(folder, name);
            if (exists(stem + "/__init__.py") || exists(stem + ".py")) {
                return in_path(exists(stem + "/__init__.py") ? stem : stem + ".py");
            }
        }
        return !is_one_of(name, everyday_modules) && in_installed(name);
    }

    bool in_installed(const std::string& name) {
        if (!installed_) {
            installed_ = interpreter_from_folders(python_, environment_, "").value_or(Interpreter{});
        }
        const bool is_there = std::ranges::any_of(installed_->path, [&name](const std::string& folder) {
            return exists(join_path(folder, name)) || exists(join_path(folder, name + ".py"));
        });
        // A torch may lie in folders that only the interpreter knows of, so its absence shows nothing.
        return !is_there || may_bring_torch(*installed_, {name});
    }

    const Program& python_;
    const Environment& environment_;
    Strings own_folders_;
    std::set<std::string> names_;
    std::size_t paths_ = 0;
    std::optional<Interpreter> installed_;
};

}  // namespace

bool may_import_torch(const Program& python, const Environment& environment) {
    const Target& target = python.target;
    if (python.launcher || target.type == Target::Type::module) {
        return true;
    }
    if (target.type == Target::Type::code) {
        return Skimmer(python, environment, python.directory).in_code(target.text);
    }
    const std::string script = join_path(python.directory, target.text);
    return target.type == Target::Type::script &&
           Skimmer(python, environment, parent_path(real_path(script).value_or(script))).in_path(script);
}

}  // namespace torch_env::program
