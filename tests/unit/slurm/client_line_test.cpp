#include "slurm/client_line.hpp"

#include "support/catch.hpp"

namespace torch_env::slurm {
namespace {

TEST_CASE("#SBATCH lines give options by their full names", "[slurm]") {
    const auto [lines, expected] = GENERATE(table<std::string, Options>({
        {R"(-J "my hetjob test")", {{"job-name", "my hetjob test"}}},
        {R"(-J "gpt -d 512")", {{"job-name", "gpt -d 512"}}},
        {R"(--chdir="/x/my dir")", {{"chdir", "/x/my dir"}}},
        {R"(-D /x/my\ dir)", {{"chdir", "/x/my dir"}}},
        {"--part gpu --dep=afterok:1 --cluster=b",
         {{"partition", "gpu"}, {"dependency", "afterok:1"}, {"clusters", "b"}}},
        {"--res=x --mem 1G", {{"reservation", "x"}, {"mem", "1G"}}},
        {"-WHpgpu -koff", {{"wait", ""}, {"hold", ""}, {"partition", "gpu"}, {"no-kill", "off"}}},
        {"--comment -H", {{"comment", "-H"}}},
        {"--image a:b --other -N2", {{"image", "a:b"}, {"other", ""}, {"nodes", "2"}}},
    }));
    CAPTURE(lines);
    CHECK(script_options("#!/bin/sh\n#SBATCH " + lines) == expected);
}

TEST_CASE("only a separator line begins another component", "[slurm]") {
    const std::string script =
        "#!/bin/sh\n#SBATCH -p a -N1\n#SBATCH HetJob\n#SBATCH -p b\n#SBATCH packjob -N3\n";
    CHECK(script_components(script) ==
          std::vector<Options>{{{"partition", "a"}, {"nodes", "1"}}, {{"partition", "b"}}, {}});
    CHECK(script_options(script).contains("hetjob"));
    for (const char* plain : {"", "#SBATCH -N1 hetjob", "# hetjob", "true\n#SBATCH hetjob"}) {
        CHECK(script_components(plain).size() == 1);
        CHECK_FALSE(script_options(plain).contains("hetjob"));
    }
}

TEST_CASE("an option of srun that is not followed is named without its value", "[slurm]") {
    CHECK(read_step({"srun", "--export=TOKEN=secret", "x"}).error().message ==
          "srun's option --export is not followed");
    CHECK(read_step({"srun", "-Zsecret", "x"}).error().message == "srun's option -Z is not followed");
}

}  // namespace
}  // namespace torch_env::slurm
