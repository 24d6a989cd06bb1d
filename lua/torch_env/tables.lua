-- The tables in data/, which hold the facts that age, with a site's additions laid over them.
local schema = require("torch_env.site.schema")
local util = require("torch_env.util")

local tables = {}

function tables.get(name)
    return require("torch_env.data." .. name)
end

-- Lists grow, keyed tables are merged, and anything else is replaced.
local function merge(base, additions, path)
    table.move(additions, 1, #additions, #base + 1, base)
    for key, value in pairs(additions) do
        if math.type(key) ~= "integer" or key < 1 or key > #additions then
            local here = util.append(util.copy(path), { key })
            if type(value) == "table" and type(base[key]) == "table" then
                merge(base[key], value, here)
            elseif type(base[key]) == "table" and value then
                schema.reject(here, "must be a table, not a " .. type(value))
            else
                base[key] = value
            end
        end
    end
end

function tables.extend(name, additions)
    merge(tables.get(name), additions, { "data", name })
end

return tables
