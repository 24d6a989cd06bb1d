-- A search through trial loads. A state is the host's handle on one environment; trying a module makes a new
-- state, and only accept() moves the session on. No accepted state has lost a module of the user's.
local names = require("torch_env.modules.names")
local util = require("torch_env.util")

local Session = {}
Session.__index = Session

function Session.new(request)
    local self = setmetatable({ request = request, state = request.state }, Session)
    self.library_dirs = {} -- to put on LD_LIBRARY_PATH although no loaded module does
    self.context = {} -- the names that we load or rely on, in order
    self.replaceable = {} -- kinds of module, and single names, that may be taken from the user
    self.notes, self.failures = {}, {}
    self.theirs = util.filter(self:loaded(), function(module)
        return not util.contains(request.ours, module.name)
    end)
    return self
end

function Session:entries(variable, state)
    local entries = {}
    for entry in (host.variable(state or self.state, variable) or ""):gmatch("[^:]+") do
        entries[#entries + 1] = entry
    end
    return entries
end

function Session:loaded(state)
    local modules = {}
    for _, name in ipairs(self:entries("LOADEDMODULES", state)) do
        modules[#modules + 1] = name ~= self.request.guard.name and names.parse(name) or nil
    end
    return modules
end

function Session:loaded_of(kind, state)
    return util.filter(self:loaded(state), function(module)
        return module.kind == kind and not module.doubtful
    end)
end

-- The loaded module that `name` asks for: cuda and cuda/12.1 both ask for cuda/12.1.1.
function Session:find_loaded(name, state)
    return util.filter(self:loaded(state), function(module)
        return module.name:sub(1, #name) == name and module.name:match("^[/.-]?", #name + 1) ~= ""
            or module.name == name
    end)[1]
end

function Session:available(kind, state)
    return names.of_kind(host.available(state or self.state, names.all_stems()), kind)
end

-- What a library search finds: { cuda = {...}, cudnn = {...}, libstdcxx }, and each other stack by name.
function Session:provides(trial)
    trial = trial or {}
    local dirs = util.append(util.append({}, trial.library_dirs or {}), self.library_dirs)
    return host.provides(trial.state or self.state, dirs)
end

function Session:note(id, format, ...)
    self.notes[#self.notes + 1] = { id = id, text = format:format(...) }
end

-- Runs one module command. Its exit status proves little, so `expected` must be loaded afterwards.
function Session:run(state, command, expected)
    local result = host.run(state, command)
    self.unseen = self.unseen or result.unseen -- why the job may get other modules than we find
    if not result.state then
        return nil, result.messages
    end
    local absent = util.filter(expected, function(name) return not self:find_loaded(name, result.state) end)
    -- An alias loads under another name.
    local gained = #self:loaded(result.state) - #self:loaded(state)
    if #absent > 0 and (result.failed or gained < #expected) then
        local silent = result.messages == ""
        return nil, silent and absent[1] .. " was not loaded, and gave no reason" or result.messages
    end
    return result.state
end

function Session:load(list, state)
    state = state or self.state
    local guard = self.request.guard
    local with_guard = guard.wanted and not util.contains(self:entries("LOADEDMODULES", state), guard.name)
    local command = util.append({ "load", with_guard and guard.name or nil }, list)
    local loaded, problem = self:run(state, command, list)
    if not loaded and with_guard and #list > 0 then
        -- A site's hook may admit no module but its own.
        loaded, problem = self:run(state, util.append({ "load" }, list), list)
        guard.wanted = not loaded
    end
    return loaded, problem
end

-- A module of the user's that is inactive, gone or older in this state.
function Session:casualty(state)
    local now = self:loaded(state)
    return util.filter(self.theirs, function(theirs)
        if self.replaceable[theirs.name] or (self.replaceable[theirs.kind] and not theirs.doubtful) then
            return false
        end
        return #util.filter(now, function(module)
            return module.short == theirs.short and util.compare(module.version, theirs.version) >= 0
        end) == 0
    end)[1]
end

-- Loads or unloads in one command, if that works and costs the user nothing.
function Session:try_all(verb, list)
    local state
    if verb == "load" then
        state = self:load(list)
    else
        state = self:run(self.state, util.append({ "--force", verb }, list), {})
    end
    if state and not self:casualty(state) then
        return { state = state, names = verb == "load" and list or {} }
    end
end

-- The state with only our own choices loaded, and the empty one before it. A purge leaves the variables of
-- the modulefiles that it may not evaluate; `cleanly` asks that none of those on the list be left.
function Session:alone(list, cleanly)
    local purge = host.run(self.state, { "--force", "purge" })
    if cleanly and purge.unseen then
        local without = host.run(self.state, util.append({ "--force", "unload" }, list))
        purge = without.state and not without.failed and host.run(without.state, { "--force", "purge" }) or {}
    end
    local purged = purge.state
    if not purged or #list == 0 then
        return purged, purged
    end
    return self:run(purged, util.append({ "load" }, list), list), purged
end

function Session:added(variable, before, after)
    local earlier = self:entries(variable, before)
    return util.filter(self:entries(variable, after), function(entry)
        return not util.contains(earlier, entry)
    end)
end

-- Spack's modules, among others, leave LD_LIBRARY_PATH alone; their other paths tell where they live.
function Session:library_dirs_between(before, after)
    local dirs = self:added("LD_LIBRARY_PATH", before, after)
    util.append(dirs, self:added("LIBRARY_PATH", before, after))
    for _, variable in ipairs({ "PATH", "CMAKE_PREFIX_PATH" }) do
        for _, entry in ipairs(self:added(variable, before, after)) do
            local prefix = entry:gsub("/%.?$", ""):gsub("/bin$", "")
            util.append(dirs, { prefix .. "/lib64", prefix .. "/lib" })
        end
    end
    return dirs
end

-- Gives the trial the folder of the library that `locate` looks for, if the module has it somewhere.
function Session:lend_libraries(trial, before, after, locate)
    local on_path = self:added("LD_LIBRARY_PATH", before, after)
    if not locate then
        trial.library_dirs = on_path
        return
    end
    local dirs = self:library_dirs_between(before, after)
    local library = locate(self:provides({ state = trial.state, library_dirs = dirs }))
    local dir = library and library.path:match("^(.*)/")
    if util.contains(dirs, dir) then
        local prefix = dir:match("^(.*/)")
        trial.library_dirs = util.append({ dir }, util.filter(on_path, function(other)
            return other ~= dir and other:sub(1, #prefix) == prefix
        end))
    end
end

-- The loaded module that `module` would take the place of. Two compilers of different names can coexist.
function Session:rival(module)
    return util.filter(self:loaded(), function(other)
        return other.name ~= module.name and (other.short == module.short
            or (module.kind and module.kind ~= "gcc" and other.kind == module.kind and not other.doubtful))
    end)[1]
end

-- Tries one module. If it cannot join the user's, the trial only borrows its library folders. `locate` picks
-- the library that it is wanted for out of provides(). Returns nil if the module does not load even alone.
function Session:try(module, locate)
    local before, rival = self.state, self:rival(module)
    local after, problem
    if rival then
        after, problem = self:run(before, { "switch", rival.name, module.name }, { module.name })
    else
        after, problem = self:load({ module.name })
    end
    local casualty = after and self:casualty(after)
    local trial = { module = module, names = { module.name }, state = after }
    if after and not casualty then
        if locate and not locate(self:provides(trial)) then
            self:lend_libraries(trial, before, after, locate)
        end
        return trial
    end
    if not after and #self.theirs > 0 then
        before = self:alone(self.context)
        after = before and self:run(before, { "load", module.name }, { module.name })
    end
    if not after then
        self.failures[#self.failures + 1] = { module = module.name, file = module.file, messages = problem }
        return nil
    end
    trial.state = self.state
    trial.obstacle = casualty and "would displace your " .. casualty.name or "conflicts with your modules"
    self:lend_libraries(trial, before, after, locate)
    return trial
end

function Session:accept(trial)
    self.state = trial.state
    util.append(self.context, trial.names)
    util.append(self.library_dirs, trial.library_dirs or {})
    if trial.obstacle then
        self:note("module.borrowed", "%s %s, so %s", trial.module.name, trial.obstacle,
            #(trial.library_dirs or {}) > 0 and "only its libraries are used" or "it is left out")
    end
end

-- Counts a module that is already loaded as part of the profile.
function Session:keep(module)
    self.context[#self.context + 1] = not util.contains(self.context, module.name) and module.name or nil
end

return Session
