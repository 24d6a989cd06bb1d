#include "batch/task_prolog.hpp"

#include "support/catch.hpp"

namespace torch_env::batch {
namespace {

std::string told(const std::string& lines) {
    return join(variables_of_prolog("#!/usr/bin/env bash\n" + lines).value_or(Strings{"anything"}), " ");
}

TEST_CASE("a task prolog changes the variables that it prints, and not its own") {
    CHECK(told("export PATH=/bin\nmkdir -p /tmp/$USER\necho \"export TMPDIR=/tmp/$USER\"") == "TMPDIR");
    CHECK(told("echo \"print Job $SLURM_JOB_ID began at $(date)\"").empty());
    CHECK(told("case $P in a) echo export A=1;; *) printf 'unset B\\nexport C=%s\\n' $D;; esac") == "A B C");
    CHECK(told("cat <<EOF\nprint Hello\nexport PYTHONPATH=$X\nEOF\n") == "PYTHONPATH");
}

TEST_CASE("a task prolog that cannot be read to its end may change anything") {
    for (const char* lines :
         {"echo \"export $NAME=1\"", "echo $LINE", "printf '%s\\n' \"$LINE\"", ". /etc/more",
          "/opt/site/more", "cat /etc/exports.txt", "f() { echo export A=1; }\nf", "tar xf env.tar -C /tmp",
          "echo 1 >/tmp/extra.py", "if true; then"}) {
        CAPTURE(lines);
        CHECK(told(lines) == "anything");
    }
    CHECK(!variables_of_prolog("#!/usr/bin/python3\nexit\n"));
    CHECK(!variables_of_prolog(""));
}

}  // namespace
}  // namespace torch_env::batch
