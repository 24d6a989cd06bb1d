#include "program/skim.hpp"

#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace torch_env;
using namespace std::string_literals;

TEST_CASE("a glance rules torch out only where every import is known", "[program]") {
    const test::TempDir root;
    const std::string python = root.write("env/bin/python", "\177ELF\0"s, 0755);
    root.write("env/pyvenv.cfg", "home = /usr/bin\n");
    for (const auto& [name, needs] : {std::pair("tables", "six"), {"timm", "torch"}}) {
        const std::string stem = "env/lib/python3.11/site-packages/"s + name;
        root.write(stem + "/__init__.py", "");
        root.write(stem + "-1.0.dist-info/METADATA", "Requires-Dist: "s + needs + '\n');
    }
    root.write("tools.py", "import json, tools\n");
    root.write("model/__init__.py", "from .deep import net\n");
    root.write("model/deep/net.py", "from torch.nn import Linear\n");
    root.write("extra/csv.py", "import torch\n");
    const Environment environment = Environment::from_entries({"PYTHONPATH=extra"});
    const auto may_import = [&](const std::string& code) {
        const std::string script = root.write("train.py", code);
        return program::may_import_torch(program::identify({python, script}, environment, root.path()),
                                         environment);
    };
    for (const char* code : {"", "import os.path as p, tools  # torch\n", "from tables import open_file\n"}) {
        CHECK_FALSE(may_import(code));
    }
    for (const char* code : {"\xef\xbb\xbfimport torch\r\n", "import os, \\\r\n torch", "if 1: import\ttorch",
                             "x = 1; import timm", "import model", "import csv", "import unknown",
                             "import sys\nsys.path.insert(0, '..')\nimport tools"}) {
        CAPTURE(code);
        CHECK(may_import(code));
    }
}
