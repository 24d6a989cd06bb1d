-- A way through trial loads. A state is the host's handle on one environment; trying a module makes a new
-- state, and only accept() moves the session on. No accepted state has lost a module of the user's.
local folders = require("torch_env.modules.folders")
local guess = require("torch_env.modules.guess")
local names = require("torch_env.modules.names")
local tree = require("torch_env.modules.tree")
local util = require("torch_env.util")

local Session = {}
Session.__index = Session

function Session.new(request)
    local self = setmetatable({ request = request, state = request.state }, Session)
    self.library_dirs = {} -- to put on LD_LIBRARY_PATH although no loaded module does
    self.context = {} -- the names that we load or rely on, in order
    self.steps = {} -- the module commands so far
    self.replaceable = {} -- kinds of module, and single names, that may be taken from the user
    self.protected = {} -- by name, for each module that the search must not displace: its pick, or true
    self.notes, self.failures, self.reasons, self.picks = {}, {}, {}, {}
    self.theirs = util.filter(self:loaded(), function(module)
        return not util.contains(request.ours, module.name)
    end)
    self.shared = { faults = {}, provided = {}, hidden = {} } -- by all forks
    return self
end

-- A session that goes its own way from here. With `is_guess`, its trials are only guessed.
function Session:fork(is_guess)
    local fork = setmetatable(util.copy(self), Session)
    for name in ("library_dirs context replaceable protected notes failures reasons picks"):gmatch("%S+") do
        fork[name] = util.copy(self[name])
    end
    fork.steps, fork.origin, fork.is_guess = {}, self, is_guess
    return fork
end

-- The same session, for one guess.
function Session:guessing()
    return setmetatable({ is_guess = true }, { __index = self })
end

local time_at_first

-- Whether the search must settle for what it has, so that the job still gets that.
function Session:is_late()
    local left = host.time_left()
    time_at_first = time_at_first or left
    self.shared.is_late = left < 0.4 * time_at_first
    return self.shared.is_late
end

function Session:entries(variable, state)
    return util.entries(host.variable(state or self.state, variable))
end

function Session:added(variable, before, after)
    local earlier = self:entries(variable, before)
    return util.filter(self:entries(variable, after), function(entry)
        return not util.contains(earlier, entry)
    end)
end

function Session:loaded(state)
    return util.map(self:entries("LOADEDMODULES", state), names.parse)
end

function Session:loaded_of(kind, state)
    return util.filter(self:loaded(state), function(module)
        return module.kind == kind and not module.doubtful
    end)
end

function Session:find_loaded(name, state)
    return util.find(self:loaded(state), function(module) return names.asks_for(name, module.name) end)
end

local function ask_host(session, question, answers, trial)
    local state = trial and trial.state or session.state
    local dirs = util.append(util.copy(trial and trial.library_dirs or {}), session.library_dirs)
    local key = state .. ":" .. table.concat(dirs, ":")
    answers[key] = answers[key] or question(state, dirs)
    return answers[key]
end

-- What a library search finds: { cuda = {...}, cudnn = {...}, libstdcxx }, and each other stack by name.
function Session:provides(trial)
    return ask_host(self, host.provides, self.shared.provided, trial)
end

-- What the model of ld.so, or whoever asks, finds lacking. See Need in prolog/profile/chooser.hpp.
function Session:faults(trial)
    return ask_host(self, host.lacks, self.shared.faults, trial)
end

function Session:standing(module)
    local shared = self.shared
    shared.rc_files = shared.rc_files or tree.global_rc_files(self.state)
    return tree.standing(module.entry, shared.rc_files) or shared.hidden[module.name] and "hidden" or nil
end

function Session:note(id, format, ...)
    self.notes[#self.notes + 1] = { id = id, text = format:format(...) }
end

-- Runs one module command. Its exit status proves little, so `expected` must be loaded afterwards.
function Session:run(state, command, expected)
    local result = (self.is_guess and guess.run or host.run)(state, command)
    self.shared.unseen = self.shared.unseen or result.unseen -- why the job may get other modules than we find
    if not self.is_guess then
        self.shared.has_hung = result.timed_out
    end
    self.was_unsure = self.was_unsure or result.is_unsure
    util.append(self.rivals or {}, result.rivals or {})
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

-- Runs steps such as { "load", NAME } and { "switch", OLD, NEW }. Loads that follow each other take one run.
function Session:replay(steps, state)
    local loads, problem = {}, nil
    for index, step in ipairs(steps) do
        if step[1] ~= "load" then
            state, problem = self:run(state, step, { step[1] == "switch" and step[3] or nil })
        elseif util.add(loads, step[2]) and (steps[index + 1] or {})[1] ~= "load" then
            state, problem = self:run(state, util.append({ "load" }, loads), loads)
            loads = {}
        end
        if not state then
            return nil, problem
        end
    end
    return state
end

-- The state behind a gateway, if only to list what it opens. Where it should open something and we cannot
-- tell what, it is previewed.
function Session:look_behind(gateway, should_open)
    local before = gateway.view.state
    local result = guess.run(before, { "load", gateway.name })
    local is_unclear = should_open and result.is_unsure
        and not util.any(self:added("MODULEPATH", before, result.state or before), function(folder)
            return #host.list(folder) > 0
        end)
    self.was_unsure = self.was_unsure or is_unclear
    if is_unclear and not self.is_guess then
        local route = util.append(util.copy(gateway.view.route), { gateway.name })
        return self:replay(self:steps_for(route), self.state)
    end
    return result.state
end

-- A module that is inactive, gone or older in this state, and should not be.
function Session:casualty(state, rivals)
    local now, before = self:loaded(state), self:loaded()
    return util.find(before, function(module)
        if self:find_loaded(module.name, state) then
            return false
        elseif self.protected[module.name] then
            return true
        elseif not util.contains(self.theirs, module) or self.replaceable[module.name]
            or (self.replaceable[module.kind] and not module.doubtful) then
            return false
        end
        -- An upgrade is no loss, unless the user's other modules were built with the old one.
        local toolchain = "-" .. module.name:gsub("/%.?", "-")
        return self.request.is_inner_step or util.contains(rivals or {}, module.name)
            or util.any(now, function(other) return other.name:find(toolchain, 1, true) end)
            or not util.any(now, function(other)
                local is_alike = other.short == module.short or (module.kind and other.kind == module.kind)
                return is_alike and util.compare(other.version, module.version) >= 0
            end)
    end)
end

-- Runs the steps, if that works and costs the user nothing.
function Session:try_steps(steps)
    local state = self:replay(steps, self.state)
    return state and not self:casualty(state) and { state = state, steps = steps } or nil
end

function Session:try_unloading(list)
    return self:try_steps({ util.append({ "--force", "unload" }, list) })
end

-- The loaded module that `module` would take the place of. Two compilers of different names can coexist.
function Session:rival(module)
    return util.find(self:loaded(), function(other)
        return other.name ~= module.name and (other.short == module.short
            or (module.kind and module.kind ~= "gcc" and other.kind == module.kind
                and not other.doubtful and not module.doubtful))
    end)
end

function Session:steps_for(list)
    return util.map(util.filter(list, function(name) return not self:find_loaded(name) end), function(name)
        local rival = self:rival(names.parse(name))
        return rival and { "switch", rival.name, name } or { "load", name }
    end)
end

-- A load that fails here may work without the user's modules, or without our own earlier choices.
local function try_apart(session, list, trial)
    local function as_load(name) return { "load", name } end
    local loads = util.map(list, as_load)
    local alone = #session.theirs > 0 and host.run(session.state, { "--force", "purge" }).state
    alone = alone and session:replay(util.map(session.context, as_load), alone)
    trial.before, trial.obstacle = alone, "conflicts with your modules"
    local after = alone and session:replay(loads, alone)
    if not after and #session.picks > 0 then
        trial.before, trial.blamed = session.origin.state, session.picks[#session.picks]
        trial.obstacle = "conflicts with " .. trial.blamed.module.name
        after = session:replay(loads, trial.before)
    end
    return after
end

-- Tries one module, after those of `route`. A trial with an `obstacle` could not join the others: it keeps
-- the session's state, and has only its `folders` to offer. Gives nil and the messages if it does not load.
function Session:try(module, route)
    local list = util.append(util.copy(route or {}), { module.name })
    local trial = { module = module, steps = self:steps_for(list), before = self.state, library_dirs = {} }
    self.rivals = {}
    local after, problem = self:replay(trial.steps, self.state)
    local casualty = after and self:casualty(after, self.rivals)
    if casualty then
        local pick = self.protected[casualty.name]
        trial.blamed = type(pick) == "table" and pick or nil
        local whose = util.contains(self.theirs, casualty) and "your " or ""
        trial.obstacle = "would displace " .. whose .. casualty.name
    end
    after = after or not self.is_guess and not self.shared.has_hung and try_apart(self, list, trial)
    if not after then
        return nil, problem
    end
    trial.folders = folders.of(host.changes(trial.before, after), trial.before)
    trial.state = trial.obstacle and self.state or after
    return trial
end

function Session:accept(trial)
    self.state = trial.state
    self.library_dirs = util.append(util.copy(trial.library_dirs or {}), self.library_dirs)
    if trial.obstacle then
        self:note("module.borrowed", "%s %s, so %s", trial.module.name, trial.obstacle,
            #trial.library_dirs > 0 and "only its libraries are used" or "it is left out")
        return
    end
    for _, step in ipairs(trial.steps or {}) do
        self.steps[#self.steps + 1] = step
        util.add(step[1] ~= "--force" and self.context or {}, step[#step])
    end
end

function Session:took(name, why, is_default)
    self.reasons[#self.reasons + 1] = { module = name, taken = true, why = why, is_default = is_default }
end

function Session:fail(module, messages)
    self.failures[#self.failures + 1] = { module = module.name, file = module.file, messages = messages }
end

-- Counts a module that is already loaded as part of the profile.
function Session:keep(module)
    util.add(self.context, module.name)
end

return Session
