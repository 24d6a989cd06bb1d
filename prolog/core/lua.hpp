// A Lua 5.4 interpreter that speaks JSON values, for the rules and tables in lua/.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "core/json.hpp"
#include "core/result.hpp"
#include "wire/deadline.hpp"

struct lua_Debug;
struct lua_State;

namespace torch_env {

// Arrays and objects become tables, and null becomes nil. On the way back an empty table is an empty array.
// Strings keep their bytes. Not for use by two threads at once.
class Lua {
  public:
    // Takes the call's arguments as an array.
    using Function = std::function<Json(const Json&)>;

    Lua() = default;
    Lua(const Lua&) = delete;
    Lua& operator=(const Lua&) = delete;

    // require(module)[function](arguments...), for a module under lua/ such as "torch_env.choose".
    Result<Json> call(const std::string& module, const std::string& function, const Json& arguments);

    // The table in lua/torch_env/data/NAME.lua, with the site's additions.
    Result<Json> data(const std::string& name);

    // Makes host.NAME(...) callable from Lua.
    void provide(const std::string& name, Function function);

    // The interpreter starts when it is first used, and `work` is then done first.
    void before_first_use(std::function<void()> work) { first_work_ = std::move(work); }

  private:
    lua_State* started();
    static int call_host(lua_State* state);
    static void stop_if_late(lua_State* state, lua_Debug* where);

    std::list<Function> functions_;
    Deadline deadline_ = Deadline::in({});
    std::size_t used_bytes_ = 0;
    std::function<void()> first_work_;
    std::unique_ptr<lua_State, void (*)(lua_State*)> state_{nullptr, nullptr};
};

}  // namespace torch_env
