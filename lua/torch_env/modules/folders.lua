-- Where a module keeps its libraries, going by the variables that it sets.
local tables = require("torch_env.tables")
local util = require("torch_env.util")

local folders = {}

local NO_LIBRARIES = { "MODULEPATH", "MANPATH", "INFOPATH", "PYTHONPATH", "LOADEDMODULES" }

local function note_folder(found, variable, entry)
    local folder = entry:gsub("/+%.?$", "")
    local root = folder:gsub("/pkgconfig$", ""):gsub("/bin$", ""):gsub("/include$", ""):gsub("/lib6?4?$", "")
    if variable == "LD_LIBRARY_PATH" then
        util.add(found.on_path, entry)
    elseif variable:match("LIBRARY_PATH$") or variable == "LD_RUN_PATH" then
        util.add(found.others, folder)
    elseif variable == "PATH" then
        util.add(found.programs, folder)
    end
    if root ~= "" and root ~= "/usr" then
        util.add(found.roots, root)
    end
end

-- { on_path, others, roots, programs }: what it adds to LD_LIBRARY_PATH, to other paths of libraries, to any
-- other variable and to PATH. `changes` are its variables, less what they held in the state `before`, if any.
function folders.of(changes, before)
    local found = { on_path = {}, others = {}, roots = {}, programs = {} }
    for _, name in ipairs(util.sorted_keys(changes)) do
        local is_bookkeeping = name:match("^_") or name:match("^EBDEVEL") or util.contains(NO_LIBRARIES, name)
        local earlier = util.entries(before and host.variable(before, name))
        for _, entry in ipairs(is_bookkeeping and {} or util.entries(changes[name])) do
            -- A toolkit's stubs only satisfy the linker.
            if entry:match("^/") and not entry:match("/stubs/?$") and not util.contains(earlier, entry) then
                note_folder(found, name, entry)
            end
        end
    end
    return found
end

local function holds(folder, libraries)
    return util.any(libraries, function(library) return #host.list(folder, library) > 0 end)
end

-- The folder that has a file whose name starts with one of `libraries`.
function folders.holding(found, libraries)
    for _, list in ipairs({ found.on_path, found.others }) do
        for _, folder in ipairs(list) do
            if holds(folder, libraries) then
                return folder
            end
        end
    end
    for _, root in ipairs(found.roots) do
        for _, below in ipairs(tables.get("module_names").library_folders) do
            local first = below:match("^[^/]*")
            if util.contains(host.list(root, first), first) and holds(root .. "/" .. below, libraries) then
                return root .. "/" .. below
            end
        end
    end
end

-- Whether it names folders of which this host has none, as when only the nodes have the software.
function folders.are_elsewhere(found)
    return #found.roots > 0
        and not util.any(found.roots, function(root) return #host.list(root) > 0 end)
end

function folders.has_python(found)
    return util.any(found.programs, function(folder)
        local pythons = host.list(folder, "python")
        return util.contains(pythons, "python") or util.contains(pythons, "python3")
    end)
end

function folders.contain(found, file)
    return util.any(found.roots, function(root) return file:sub(1, #root + 1) == root .. "/" end)
end

return folders
