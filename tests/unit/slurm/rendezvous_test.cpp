#include "slurm/rendezvous.hpp"

#include "slurm/host_list.hpp"
#include "support/catch.hpp"

using namespace torch_env;

TEST_CASE("the first host of a list") {
    CHECK(slurm::first_host("gpu[07-09,12],cpu1") == "gpu07");
    CHECK(slurm::first_host("n[1-99999999999]x[0-99999999999]") == "n1x0");
    CHECK(slurm::first_host("a,b") == "a");
    CHECK(slurm::first_host("r[2,4]n[01-08]-ib") == "r2n01-ib");
}

TEST_CASE("the port is below torchrun's and the kernel's own") {
    for (const char* job : {"1", "562", "9000", "67108863", "4294967293"}) {
        const long port =
            slurm::rendezvous_of_step(
                Environment::from_entries({fmt::format("SLURM_JOB_ID={}", job), "SLURM_STEP_ID=39999"}))
                .port;
        CHECK((port >= 20000 && port < 29500));
    }
}
