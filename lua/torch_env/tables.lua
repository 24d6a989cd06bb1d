-- The tables in data/, which hold the facts that age, with a site's additions laid over them.
local tables = {}

function tables.get(name)
    return require("torch_env.data." .. name)
end

-- Lists grow, keyed tables are merged, and anything else is replaced.
local function merge(base, additions)
    table.move(additions, 1, #additions, #base + 1, base)
    for key, value in pairs(additions) do
        if math.type(key) ~= "integer" or key < 1 or key > #additions then
            if type(value) == "table" and type(base[key]) == "table" then
                merge(base[key], value)
            else
                base[key] = value
            end
        end
    end
end

function tables.extend(name, additions)
    merge(tables.get(name), additions)
end

return tables
