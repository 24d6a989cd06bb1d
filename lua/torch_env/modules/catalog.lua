-- Finds the modules that might meet a need, in rounds that look ever further, so that the usual job pays for
-- a few listings only: by name among the visible modules; behind the usual gateways, level by level; where
-- the spider cache points; and last, in every modulefile.
local compiler = require("torch_env.modules.compiler")
local folders = require("torch_env.modules.folders")
local guess = require("torch_env.modules.guess")
local names = require("torch_env.modules.names")
local reading = require("torch_env.modules.reading")
local spider_cache = require("torch_env.modules.spider_cache")
local tables = require("torch_env.tables")
local tree = require("torch_env.modules.tree")
local util = require("torch_env.util")

local catalog = {}

-- For what a job can do without, the modulefiles of a larger folder are not all read.
local FEW_MODULES = 200

-- A view is { state, route, folders }: the folders of modules that come into sight after loading `route`.
local function present_view(session)
    return { state = session.state, route = {}, folders = session:entries("MODULEPATH") }
end

local function modules_in(view, words)
    local found, seen = {}, {}
    for _, folder in ipairs(view.folders) do
        for _, entry in ipairs(tree.entries(folder, words)) do
            if not seen[entry.name] then
                seen[entry.name] = true
                local module = setmetatable({ entry = entry, view = view, file = entry.file },
                    { __index = names.parse(entry.name) })
                module.key = table.concat(view.route, " ") .. " " .. entry.name
                found[#found + 1] = module
            end
        end
    end
    return found
end

local function says_it_opens(module)
    local text = reading.text(module.file)
    return text:find("MODULEPATH", 1, true) or text:find("module%s+use") or text:find("inherit")
end

-- The views behind those of `modules` that open folders which are not in `seen`.
local function views_behind(session, modules, seen, with_hidden)
    local gateways = util.filter(modules, function(module)
        -- A compiler may leave it to a hidden core that it loads.
        return not session:find_loaded(module.name, module.view.state)
            and (module.kind == "gcc" or says_it_opens(module))
    end)
    local opened = {}
    for order, gateway in ipairs(compiler.ranked(session, gateways)) do
        local standing, before = session:standing(gateway), gateway.view.state
        local may_use = not standing or (with_hidden and standing == "hidden")
        local state = may_use and session:look_behind(gateway, says_it_opens(gateway))
        if state then
            local route = util.append(util.copy(gateway.view.route), { gateway.name })
            opened[#opened + 1] = { state = state, route = route, order = order,
                folders = session:added("MODULEPATH", before, state),
                size = #session:added("LOADEDMODULES", before, state) + (standing and 1000 or 0) }
        end
    end
    -- Where two lead to one folder, as GCC and GCCcore do, it is the way of the one that loads less.
    table.sort(opened, function(a, b) return util.compare({ a.size, a.order }, { b.size, b.order }) < 0 end)
    for _, view in ipairs(opened) do
        view.folders = util.filter(view.folders, function(folder) return util.add(seen, folder) end)
    end
    table.sort(opened, function(a, b) return a.order < b.order end)
    return util.filter(opened, function(view) return #view.folders > 0 end)
end

local function usual_gateways()
    return util.append(names.all_stems(), tables.get("module_names").gateways)
end

local function first_part(name)
    return name:match("^[^/]*"):lower()
end

local function cached_words(session, need)
    local index = spider_cache.index(session.state)
    local gateways, suppliers = {}, {}
    for _, name in ipairs(index.gateways) do
        util.add(gateways, first_part(name))
    end
    for _, module in ipairs(index.modules) do
        host.note_progress()
        if names.has_word(module.name, need.words) or (need.is_proven and #need.libraries > 0
                and folders.holding(folders.of(module.variables), need.libraries)) then
            util.add(suppliers, first_part(module.name))
        end
    end
    return gateways, suppliers, #index.modules > 0
end

-- By file, since each need of each pass looks at them all.
local own_folders = {}

-- Hundreds of applications end in -CUDA-12.1.1 or /gnu-10.2.0. One counts only if it holds the library.
local function is_worth_trying(need, module)
    local has_word = names.has_word(module.name, need.words)
    if has_word and (#need.libraries == 0 or (need.kind and module.kind == need.kind)
            or names.has_word(names.package_of(module.name), need.words)) then
        return true
    elseif #need.libraries == 0 or not (has_word or need.is_proven) then
        return false
    end
    own_folders[module.file] = own_folders[module.file]
        or folders.of(guess.of_file(module.view.state, module.entry).own)
    return folders.holding(own_folders[module.file], need.libraries)
end

-- An iterator over the rounds. Each is a list of modules with { entry, view, key }. The costly ones are left
-- out once `is_served()`.
function catalog.rounds(session, need, is_served)
    local offered = {}
    local function go_down(words, gateways_in, is_costly)
        local seen = session:entries("MODULEPATH")
        local views = { present_view(session) }
        while #views > 0 do
            local found, deeper = {}, {}
            for _, view in ipairs(views) do
                util.append(found, util.filter(modules_in(view, words), function(module)
                    return not offered[module.file] and is_worth_trying(need, module)
                end))
            end
            for _, module in ipairs(found) do
                offered[module.file] = true
            end
            coroutine.yield(found)
            if is_costly and is_served() then
                return
            end
            for _, view in ipairs(views) do
                util.append(deeper, gateways_in(view))
            end
            views = views_behind(session, deeper, seen, is_costly and need.is_proven)
        end
    end
    return coroutine.wrap(function()
        go_down(need.words, function(view) return modules_in(view, usual_gateways()) end, false)
        if is_served() then
            return
        end
        local gateways, suppliers, has_cache = cached_words(session, need)
        if #suppliers > 0 then
            util.append(gateways, usual_gateways())
            go_down(suppliers, function(view) return modules_in(view, gateways) end, true)
        end
        if is_served() or (has_cache and not need.is_hard) then
            return
        end
        go_down({}, function(view)
            local all = modules_in(view, {})
            return (need.is_hard or #all <= FEW_MODULES) and all or modules_in(view, usual_gateways())
        end, true)
    end)
end

-- The visible modules whose names have one of `words`.
function catalog.visible(session, words)
    return util.filter(modules_in(present_view(session), words), function(module)
        return not session:standing(module)
    end)
end

return catalog
