// What our own processes send each other, through channels that the job can also write to.
#include <nlohmann/json.hpp>

#include "core/printable.hpp"
#include "core/protocol.hpp"
#include "core/version.hpp"
#include "core/wire.hpp"
#include "profile/record.hpp"
#include "profile/site.hpp"
#include "target.hpp"

namespace torch_env::fuzz {
namespace {

const Target messages(
    "protocol",
    [] {
        return Strings{
            protocol::encode(protocol::Answer{true, 78, "report", {{"A", "1"}, {"B", {}}}, {1, 2}}),
            protocol::encode(protocol::Question{"step", {{"torch-env", "cu121"}}}),
            R"({"profile":"p","modules":["m"],"before":{"PATH":null},"after":{"PATH":"/a"}})"};
    },
    [](const std::string& input) {
        protocol::decode_answer(input);
        protocol::decode_question(input);
        Environment job = Environment::from_entries({"_TORCH_ENV_RECORD=" + input, "PATH=/a:/b"});
        profile::Record::read(job).undo_edits(job);
        require(wire::decode(wire::encode(input)) == Json(input));
    });

const Target text(
    "text",
    [] {
        return Strings{"2.3.0+cu121", "\xEF\xBB\xBFé\r\n\x1b[2J", "-12"};
    },
    [](const std::string& input) {
        Version::parse(input);
        parse_integer(input);
        split_lines(input);
        const std::string shown = printable(input);
        require(shown.find_first_of("\n\r\x1b") == std::string::npos && printable(shown) == shown);
    });

// Only our own reading of the text: to load it would run whatever Lua the fuzzer had written.
const Target site_text(
    "site.lua",
    [] {
        return Strings{"return { -- x\n profiles = { ['cu121'] = { modules = {} } } } --[[ ]]",
                       std::string("\xFF\xFEr\0=\xD8\0\xDE\r\0", 10)};
    },
    [](const std::string& input) {
        static Lua lua;
        const Json decoded = lua.call("torch_env.site.source", "decode", Json::array({input})).value();
        const Json keys = Json::array({"profiles", "cu121", "modules"});
        require(decoded.is_null() ||
                lua.call("torch_env.site.source", "line_of", Json::array({decoded, keys})).value() >= 1);
    });

const Target module_names(
    "module-name",
    [] {
        return Strings{"cuDNN/8.9.2.26-CUDA-12.1.1", "compilers/gcc/11.3.0", "cuda12.1/toolkit/12.1.1",
                       "cann8.0.rc1"};
    },
    [](const std::string& input) {
        static Lua lua;
        require(lua.call("torch_env.modules.names", "parse", Json::array({input})).has_value());
        profile::find_profile(lua, input, "");
    });

}  // namespace
}  // namespace torch_env::fuzz
