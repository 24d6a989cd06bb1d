#include "slurm/allocation.hpp"
#include "slurm/host_list.hpp"
#include "slurm/node_config.hpp"
#include "slurm/plugstack.hpp"
#include "slurm/request.hpp"
#include "slurm/task.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::slurm {
namespace {

Task task_with(const std::string& variables) {
    return read_task(Environment::from_entries(split(variables, ' ')));
}

TEST_CASE("a request is for some accelerators, for none on purpose, or silent", "[slurm]") {
    const auto [option, value, expected] = GENERATE(table<std::string, std::string, Asked>({
        {"gres", "", Asked::nothing},
        {"gres", "gpu", Asked::some},
        {"gres", "gres:gpu:a100:2", Asked::some},
        {"gres", "gres/gpu:1g.5gb", Asked::some},
        {"gres", "gpu:2080ti", Asked::some},
        {"gres", "npu:8", Asked::some},
        {"gres", "dcu:4", Asked::some},
        {"gres", "shard:1", Asked::some},
        {"gres", "gpu:0", Asked::zero},
        {"gres", "gres:gpu:a100:0,tmpdisk:10G", Asked::zero},
        {"gres", "NONE", Asked::zero},
        {"gres", "gres:none", Asked::zero},
        {"gres", "gpu:0,npu:1", Asked::some},
        {"gres", "lscratch:100,gres:nvme:1", Asked::nothing},
        {"gpus", "0", Asked::zero},
        {"gpus", "a100:2", Asked::some},
        {"gpus-per-node", "v100:0", Asked::zero},
        {"gpus-per-socket", "1", Asked::some},
        {"gpus-per-task", "1", Asked::some},
        {"tres-per-task", "cpu=4", Asked::nothing},
        {"tres-per-task", "cpu=4,gres/gpu:a100=1", Asked::some},
        {"tres-per-task", "gres/gpu=0", Asked::zero},
        {"partition", "gpu", Asked::nothing},
    }));
    CAPTURE(option, value);
    CHECK(accelerators_asked({{option, value}}) == expected);
}

TEST_CASE("a default GRES joins those already asked for", "[slurm]") {
    CHECK(with_default_gres("", "gpu:1") == "gpu:1");
    CHECK(with_default_gres("gres:tmp:10G,gres/nvme:1", "gpu:1") == "tmp:10G,nvme:1,gpu:1");
}

TEST_CASE("a task is read from Slurm's variables", "[slurm]") {
    CHECK(task_with("SLURM_STEP_GPUS=0").step == Step::none);
    CHECK(task_with("SLURM_JOB_ID=7 SLURM_GPUS=2").step == Step::none);
    CHECK(task_with("SLURM_JOB_ID=7 SLURM_STEP_ID=4294967290").step == Step::interactive);

    const Task batch = task_with("SLURM_JOB_ID=7 SLURMD_NODENAME=n1 SLURM_JOB_GPUS=1,3 SLURM_NTASKS=8");
    CHECK(batch.step == Step::batch);
    CHECK(batch.gpus == std::vector{1, 3});
    CHECK(batch.local_tasks == 1);

    const std::string step =
        "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_JOB_GPUS=1,3 ";
    CHECK(task_with(step + "SLURM_NODEID=1").local_tasks == 4);
    CHECK(task_with(step + "SLURM_NODEID=2").local_tasks == 3);
    CHECK(task_with(step + "SLURM_STEP_GPUS=0").gpus == std::vector{0});
    CHECK(task_with(step + "SLURM_SHARDS_ON_NODE=2").was_given_gpus());
    CHECK_FALSE(task_with(step).was_given_gpus());
    CHECK(task_with(step).job_has_gpus);
}

TEST_CASE("host lists are matched without expanding them", "[slurm]") {
    const std::string list = "login,gpu[01-16,20],r[1-2]n[8-12]-ib,big[0-99999999]";
    for (const char* name : {"login", "gpu01", "gpu20", "r2n10-ib", "r1n8-ib", "big123456"}) {
        CHECK(host_list_has(list, name));
    }
    for (const char* name : {"", "gpu", "gpu1", "gpu001", "gpu17", "r3n8-ib", "r1n8", "log", "gpu0x"}) {
        CHECK_FALSE(host_list_has(list, name));
    }
}

TEST_CASE("host lists are expanded, and compressed again", "[slurm]") {
    const Strings names{"gpu09", "gpu10", "r1n1", "r2n1", "login"};
    CHECK(expand_hosts("gpu[09-10],r[1,2]n[1] login") == names);
    CHECK(compress_hosts(names) == "login,gpu[09-10],r1n1,r2n1");
    CHECK(expand_hosts("a[0-99999999999]b[2-1],c[0-9223372036854775807],d", 2) == Strings{"c0", "c1"});
    CHECK(expand_ranges("1023-99999999999,2") == std::vector{1023, 1024, 2});
}

TEST_CASE("the plugin's arguments", "[slurm]") {
    const PluginLine sound{"p.conf", false, "torch_env.so", {"MODE=Off", "config=/a", "deadline=5"}};
    CHECK((sound.mode() == Mode::off && sound.config() == "/a" && sound.mistake().empty()));
    CHECK(read_settings(sound.arguments).deadline == std::chrono::seconds(5));
    CHECK_FALSE(PluginLine{}.mode());
    CHECK(PluginLine{.arguments = {"mode=wran"}}.mode() == Mode::warn);
    for (const char* argument :
         {"mode=wran", "mode", "config=a", "deadline=0", "deadline=86401", "colour=blue"}) {
        const PluginLine line{"p.conf", false, "torch_env.so", {argument, "later"}};
        CHECK(line.mistake().starts_with(fmt::format("p.conf has '{}'", argument)));
    }
}

TEST_CASE("a plugstack.conf that includes itself is read twice and no more", "[slurm]") {
    const test::TempDir folder;
    for (int number = 0; number < 20; ++number) {
        folder.write(fmt::format("{}.conf", number), "include ./*.conf\n");
    }
    const std::string conf = folder.write("plugstack.conf", "include *.conf\noptional torch_env.so\n");
    CHECK(read_plugstack(conf).value().size() == 2);
}

TEST_CASE("slurm.conf is read once", "[slurm]") {
    const test::TempDir folder;
    CHECK(configured_value(folder.write("slurm.conf", "TaskProlog=/a\n"), "taskprolog=") == "/a");
    CHECK(configured_value(folder.write("slurm.conf", "TaskProlog=/b\n"), "taskprolog=") == "/a");
}

TEST_CASE("a node's GRES comes from slurm.conf as administrators write it", "[slurm]") {
    const test::TempDir folder;
    folder.write("nodes.conf",
                 "\xEF\xBB\xBFNodeName=cpu1 CPUs=8\r\n"
                 "nodename=DEFAULT gres=gpu:4\r\n"
                 "#NodeName=a1 Gres=gpu:9\r\n"
                 "NodeName=a[1-2]\tCPUs=8 # Gres=gpu:9\r\n"
                 "NodeName=b1 CPUs=8 \\\r\n"
                 "   Gres=\"gpu:a100:2(S:0,1),gpu:t4:1,shard:12\"\r\n");
    const std::string conf = folder.write("slurm.conf", "PartitionName=p Nodes=c1\nInclude nodes.conf\n");
    CHECK(configured_gres(conf, "cpu1").value().empty());
    CHECK(count_of(configured_gres(conf, "a1").value(), "gpu") == 4);
    CHECK(count_of(configured_gres(conf, "b1").value(), "gpu") == 3);
    CHECK(contains(configured_gres(conf, "c1").error().message, "no NodeName line for c1"));
}

long gpus_of(const std::string& conf, const std::string& node) {
    const auto gres = configured_gres(conf, node);
    return gres ? count_of(*gres, "gpu") : -1;
}

TEST_CASE("an included file is found where Slurm finds it", "[slurm]") {
    const test::TempDir folder;
    folder.write("big_nodes.conf", "NodeName=a Gres=gpu:1\nPlugStackConfig=/later\n");
    folder.write("sub/racks.conf", "Include sub/new.conf\nInclude old.conf\nInclude both.conf\n");
    folder.write("sub/new.conf", "NodeName=b Gres=gpu:2\n");
    folder.write("sub/old.conf", "NodeName=c Gres=gpu:3\n");
    folder.write("sub/both.conf", "NodeName=d Gres=gpu:4\n");
    folder.write("both.conf", "NodeName=d Gres=gpu:5\n");
    const std::string conf = folder.write("slurm.conf",
                                          "ClusterName=Big\nPlugStackConfig=/earlier\n"
                                          "Include %c_nodes.conf\ninclude sub/racks.conf\n");
    CHECK(gpus_of(conf, "a") == 1);
    CHECK(gpus_of(conf, "b") == 2);
    CHECK(gpus_of(conf, "c") == 3);
    CHECK(gpus_of(conf, "d") == -1);
    CHECK(configured_value(conf, "plugstackconfig=") == "/later");
}

TEST_CASE("a file that cannot be included hides only what it could have changed", "[slurm]") {
    const test::TempDir folder;
    // Read out, these would be 2^40 files.
    for (int level = 0; level < 40; ++level) {
        folder.write(fmt::format("{}.conf", level),
                     fmt::format("Include {}.conf\nInclude {}.conf\n", level + 1, level + 1));
    }
    const std::string name = GENERATE("gone.conf", "./slurm.conf", "0.conf");
    const std::string conf = folder.write(
        "slurm.conf",
        fmt::format("NodeName=DEFAULT Gres=gpu:8\nNodeName=a\nInclude {}\nInclude {}\nNodeName=b\nNodeName=c "
                    "Gres=gpu:1\nNodeName=DEFAULT Gres=gpu:2\nNodeName=d\nPlugStackConfig=/own\n",
                    name, name));
    CHECK(gpus_of(conf, "a") == 8);
    CHECK(gpus_of(conf, "b") == -1);
    CHECK(gpus_of(conf, "c") == 1);
    CHECK(gpus_of(conf, "d") == 2);
    CHECK(configured_value(conf, "plugstackconfig=") == "/own");
}

TEST_CASE("a job's GRES indexes are read from scontrol's details", "[slurm]") {
    const std::string details =
        "   JOB_GRES=npu:7\n"
        "     Nodes=n[1-2] CPU_IDs=0-3,8 Mem=0 GRES=gpu:1(IDX:5),npu:910b:3(IDX:0,2-3)\n"
        "     Nodes=n3 CPU_IDs=0 Mem=0 GRES=tmp(CNT:4),npu:1(IDX:7)\n"
        "     Nodes=n4 CPU_IDs=0 Mem=0 GRES=\n";
    CHECK(parse_gres_indexes(details, "n2", "npu").value() == std::vector{0, 2, 3});
    CHECK(parse_gres_indexes(details, "n3", "npu").value() == std::vector{7});
    CHECK(parse_gres_indexes(details, "n4", "npu").value().empty());
    // A GRES without files has no indexes, which is not the same as holding none of it.
    CHECK_FALSE(parse_gres_indexes(details, "n3", "tmp"));
}

TEST_CASE("gres.conf says which device files an index stands for", "[slurm]") {
    const test::TempDir folder;
    const std::string conf =
        folder.write("gres.conf",
                     "\xEF\xBB\xBFName=gpu File=/dev/nvidia0\r\n"
                     "NodeName=a[1-2] Name=npu File=/dev/davinci[2-3,6] # three\r\n"
                     "nodename=a2 name=NPU file=/dev/davinci0\r\n"
                     "NodeName=b Name=npu MultipleFiles=/dev/davinci[0-1],/dev/hisi_hdc\r\n"
                     "NodeName=c Name=npu Count=8\r\n");
    using Files = std::vector<Strings>;
    CHECK(gres_files(conf, "a2", "npu") ==
          Files{{"/dev/davinci2"}, {"/dev/davinci3"}, {"/dev/davinci6"}, {"/dev/davinci0"}});
    CHECK(gres_files(conf, "b", "npu") == Files{{"/dev/davinci0", "/dev/davinci1", "/dev/hisi_hdc"}});
    CHECK(gres_files(conf, "c", "npu").empty());
    CHECK(gres_files(conf, "c", "gpu") == Files{{"/dev/nvidia0"}});
}

TEST_CASE("past its limits, the reading of slurm.conf names them", "[slurm]") {
    const test::TempDir folder;
    const auto why = [](const std::string& conf) { return configured_gres(conf, "n1").error().message; };
    folder.write("part.conf", std::string(1U << 20U, '#'));
    std::string many;
    std::string large;
    for (int number = 0; number < 1001; ++number) {
        many += "Include empty.conf\n";
        large += number < 17 ? "Include part.conf\n" : "";
    }
    folder.write("empty.conf", "");
    CHECK(contains(why(folder.write("many.conf", many)), "more than 1000 files"));
    CHECK(contains(why(folder.write("large.conf", large)), "more than 16 MiB"));
    CHECK(
        contains(why(folder.write("own.conf", "Include own.conf\nInclude ./own.conf\n")), "includes itself"));
}

}  // namespace
}  // namespace torch_env::slurm
