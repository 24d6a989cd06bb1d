-- What a module command would do, going by the modulefiles' text alone. A run of the module system costs as
-- much as the job's own `module load`, so the search works on guesses, and has only its result confirmed.
local names = require("torch_env.modules.names")
local reading = require("torch_env.modules.reading")
local tree = require("torch_env.modules.tree")
local util = require("torch_env.util")

local guess = {}

local DEEPEST = 20

local Load = {}
Load.__index = Load

-- `changes` are the variables so far, and `own` the same less what they held before. `first` are
-- prerequisites that were not loaded, and `rivals` the loaded modules that conflict.
-- The rest is as reading.read gives it.
local function begin(state)
    return setmetatable({ state = state, changes = {}, own = {}, first = {}, rivals = {} }, Load)
end

function Load:get(name)
    return self.changes[name] or host.variable(self.state, name)
end

function Load:loaded(name)
    return util.find(util.entries(self:get("LOADEDMODULES")), function(loaded)
        return names.asks_for(name, loaded)
    end)
end

function Load:forget(name)
    self.changes.LOADEDMODULES = table.concat(util.filter(util.entries(self:get("LOADEDMODULES")),
        function(loaded) return loaded ~= name end), ":")
end

function Load:extend(name, value, at_end)
    local old = self:get(name) or ""
    self.own[name] = (self.own[name] or "") .. ":" .. value
    self.changes[name] = old == "" and value or at_end and old .. ":" .. value or value .. ":" .. old
end

local function for_each(act)
    return function(...)
        for _, name in ipairs({ ... }) do
            act(name .. "")
        end
    end
end

function Load:commands(entry, depth)
    local short = names.parse(entry.name).short
    local function path(at_end)
        return function(name, value)
            if type(name) == "table" then
                name, value = name[1], name[2]
            end
            self:extend(name .. "", value .. "", at_end)
        end
    end
    local function set(name, value)
        self.changes[name .. ""] = value and value .. "" or ""
        self.own[name .. ""] = self.changes[name .. ""]
    end
    local function fail(message)
        self.problem = self.problem or not self.is_unsure and tostring(message) or nil
        error("stopped")
    end
    local function conflict(name)
        local rival = self:loaded(name)
        self.rivals[#self.rivals + 1] = rival
        self:forget(rival)
    end
    local load = for_each(function(name) self:load(name, depth + 1) end)
    return {
        prepend_path = path(false), append_path = path(true), setenv = set, pushenv = set,
        load = load, depends_on = load, always_load = load, LmodError = fail, LmodBreak = fail,
        try_load = for_each(function(name) self:load(name, depth + 1, true) end),
        prereq = for_each(function(name)
            self.first[#self.first + 1] = not self:loaded(name) and name or nil
        end),
        conflict = for_each(conflict),
        family = function(family)
            local variable = "LMOD_FAMILY_" .. family:upper()
            self:forget(self:get(variable) and self:loaded(self:get(variable)))
            set(variable, short)
        end,
        getenv = function(name) return self:get(name) end,
        isloaded = function(name) return self:loaded(name) ~= nil end,
        isDir = function(folder) return #host.list(folder .. "") > 0 end,
        mode = function() return "load" end,
        myFileName = function() return entry.file end,
        myModuleFullName = function() return entry.name end,
        myModuleName = function() return short end,
        myModuleVersion = function() return entry.name:sub(#short + 2) end,
    }
end

function Load:load(name, depth, may_be_absent)
    if self.is_alone or self:loaded(name) then
        return
    end
    local entry = depth < DEEPEST and tree.resolve(util.entries(self:get("MODULEPATH")), name)
    if not entry then
        self.is_unsure = self.is_unsure or not may_be_absent -- it may be an alias
        return
    end
    self:forget(self:loaded(names.parse(entry.name).short))
    reading.read(entry.file, self:commands(entry, depth), self)
    self:extend("LOADEDMODULES", entry.name, true)
end

-- What one modulefile does by itself, without those that it loads: { own, first }, and reading.read's.
function guess.of_file(state, entry)
    local load = begin(state)
    load.is_alone = true
    return reading.read(entry.file, load:commands(entry, 0), load)
end

-- As host.run, and { is_unsure, rivals } too. What is unloaded leaves its variables behind.
function guess.run(state, command)
    local load, verb = begin(state), command[1]
    for index = 2, #command do
        if verb == "load" or (verb == "switch" and index == 3) then
            load:load(command[index], 0)
        else
            load:forget(command[index])
        end
    end
    return {
        state = not load.problem and host.imagine(state, load.changes) or nil,
        messages = load.problem or "",
        is_unsure = load.is_unsure,
        rivals = load.rivals,
    }
end

return guess
